// The comments that are listed: loading more, following new ones, and dropping erased ones.
import { get } from "../api.js";
import { redraw } from "../state.js";
import { keyOf, lookUp } from "./labels.js";

const PAGE = 15;

export class Listing {
  // `path` is the request for the first page. `follows` is false for a ranking, which stands still.
  constructor(path, follows) {
    Object.assign(this, { path, follows, comments: [], stop: new AbortController() });
  }

  page(more, signal) {
    return get(`${this.path}&${new URLSearchParams(more)}`, { signal });
  }

  // The server looks at a bounded number of comments at a time, so a rare word takes many pages.
  async extend() {
    if (this.busy) return;
    const wanted = this.comments.length + PAGE;
    Object.assign(this, { busy: true, extended: this.comments.length > 0, problem: null });
    try {
      do {
        const limit = this.follows ? wanted - this.comments.length : 2 * PAGE;
        const more = this.next ? { limit, after: this.next } : { limit };
        const { comments, ...rest } = await this.page(more, this.stop.signal);
        Object.assign(this, rest, { comments: [...this.comments, ...comments], loaded: true });
        redraw();
      } while (this.next && this.comments.length < wanted);
    } catch (error) {
      if (!this.loaded) throw error;
      this.problem = error.message;
    } finally {
      this.busy = false;
      redraw();
    }
  }

  // Reads the listed comments again, and puts the newest page aside as `waiting`.
  async follow(signal) {
    if (this.busy) return;
    const before = this.comments;
    const page = this.follows ? await this.page({ limit: PAGE }, signal) : { comments: [] };
    const now = new Map(page.comments.map((comment) => [keyOf(comment), comment]));
    const others = before.filter((comment) => !now.has(keyOf(comment)));
    for (const entry of await lookUp(others, signal)) now.set(...entry);
    if (before !== this.comments || this.busy) return;
    this.comments = before.map((comment) => now.get(keyOf(comment))).filter(Boolean);
    this.waiting = this.follows ? page : null;
  }

  get arrivals() {
    const listed = new Set(this.comments.map(keyOf));
    return (this.waiting?.comments ?? []).filter((comment) => !listed.has(keyOf(comment)));
  }

  // Someone who has read on keeps their older comments, unless that would leave a gap above them.
  takeIn() {
    const { waiting, arrivals } = this;
    if (!waiting || this.busy) return;
    const isFull = waiting.comments.length === PAGE;
    if (!waiting.next || (isFull && (!this.extended || arrivals.length === PAGE))) {
      Object.assign(this, waiting, { extended: false });
    } else {
      const newestFirst = (one, other) => Date.parse(other.created_at) - Date.parse(one.created_at);
      this.comments = [...arrivals, ...this.comments].sort(newestFirst);
    }
    this.waiting = null;
  }

  replace(comment) {
    this.comments = this.comments.map((one) => (keyOf(one) === keyOf(comment) ? comment : one));
    this.waiting = null;
  }
}
