"""The App Store's two APIs, Google Play and Steam."""

import json
import re
from functools import cache
from urllib.parse import parse_qs

import jwt
from cryptography.hazmat.primitives import serialization as forms
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from tests.connectors.mocks.base import AUTHOR, SECRET, HttpMock, iso


@cache
def private_key(algorithm):
    if algorithm == "ES256":
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(65537, 2048)


def pem(algorithm):
    how = forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption()
    return private_key(algorithm).private_bytes(*how).decode()


def verified(token, algorithm, audience):
    key = jwt.Key.load(private_key(algorithm).public_key(), algorithm)
    return jwt.decode(token, key, [algorithm], audience=audience)


class AppStorePublic(HttpMock):
    connector, page_size, refusal = "app_store", 50, 403

    @property
    def options(self):
        return {"app": 4242, "base_url": self.url}

    def answer(self, request):
        path = r"/(\w\w)/rss/customerreviews/page=([1-9]|10)/id=(\d+)/sortby=mostrecent/json"
        country, page, app = re.fullmatch(path, request.path).groups()
        if app != "4242" or country == "zz":
            return 200, {"feed": {"link": [{"attributes": {"rel": "alternate"}}]}}
        posts = [p for p in self.newest_first() if p.extra.get("country", "us") == country]
        entries = [self.entry(post) for post in posts[(int(page) - 1) * 50 : int(page) * 50]]
        feed = {"link": [{"attributes": {"rel": "self", "href": self.url}}]}
        if entries:
            feed["entry"] = entries if len(entries) > 1 else entries[0]
        return 200, {"feed": feed}

    def entry(self, post):
        fields = {
            "id": str(post.number),
            "updated": iso(post.at),
            "im:rating": post.extra.get("rating", "2"),
            "im:version": "4.1",
            "title": post.extra.get("title", ""),
            "content": post.text,
        }
        entry = {name: {"label": value} for name, value in fields.items() if value is not None}
        return entry | {"author": {"name": {"label": AUTHOR}}}


class AppStoreConnect(HttpMock):
    connector, page_size = "app_store", 200

    @property
    def options(self):
        key = {"key": pem("ES256"), "key_id": "K1", "issuer_id": "issuer"}
        return {"app": 4242, "base_url": self.url, **key}

    def answer(self, request):
        token = request.headers["Authorization"].removeprefix("Bearer ")
        claims = verified(token, "ES256", "appstoreconnect-v1")
        assert jwt.get_unverified_header(token)["kid"] == "K1"
        assert claims["iss"] == "issuer" and claims["exp"] - claims["iat"] <= 1200
        assert request.path == "/v1/apps/4242/customerReviews"
        assert (request.get("sort"), request.get("limit")) == ("-createdDate", "200")
        start, posts = int(request.get("cursor", 0)), self.newest_first()
        links = {"self": self.url}
        if start + 200 < len(posts):
            query = f"sort=-createdDate&limit=200&cursor={start + 200}"
            links["next"] = f"{self.url}{request.path}?{query}"
        return 200, {"data": [self.review(p) for p in posts[start : start + 200]], "links": links}

    def review(self, post):
        attributes = {
            "rating": 2,
            "title": post.extra.get("title"),
            "body": post.text,
            "reviewerNickname": AUTHOR,
            "createdDate": iso(post.at),
            "territory": "USA",
        }
        return {"type": "customerReviews", "id": f"00-{post.number}", "attributes": attributes}


class GooglePlay(HttpMock):
    connector = "google_play"
    # Changing it ends the tokens that are out.
    token = SECRET[::-1]

    @property
    def options(self):
        account = {
            "client_email": "reader@project.example",
            "private_key": pem("RS256"),
            "token_uri": f"{self.url}/token",
        }
        return {"package": "com.example.app", "base_url": self.url, "key": json.dumps(account)}

    def answer(self, request):
        if request.path == "/token":
            form = parse_qs(request.body.decode())
            claims = verified(form["assertion"][0], "RS256", f"{self.url}/token")
            assert form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"]
            assert claims["scope"] == "https://www.googleapis.com/auth/androidpublisher"
            return 200, {"access_token": self.token, "expires_in": 3599}
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, {"error": {"code": 401, "message": "Invalid Credentials"}}
        assert request.path == "/androidpublisher/v3/applications/com.example.app/reviews"
        start, posts = int(request.get("token", 0)), self.newest_first()
        end = start + min(100, int(request.get("maxResults")))
        reply = {"reviews": [self.review(post) for post in posts[start:end]]} if posts else {}
        if end < len(posts):
            reply["tokenPagination"] = {"nextPageToken": str(end)}
        return 200, reply

    def review(self, post):
        own = {
            "text": post.text and f"{post.extra.get('title', '')}\t{post.text}",
            "lastModified": {"seconds": str(int(post.at)), "nanos": 0},
            "starRating": 2,
            "reviewerLanguage": "en",
            "appVersionName": "4.1",
        }
        comments = [{"developerComment": {"text": "Sorry!"}}, {"userComment": own}]
        return {"reviewId": f"r{post.number}", "authorName": AUTHOR, "comments": comments}


class Steam(HttpMock):
    # It pages shorter than it is asked to, which does not mean that it has no more.
    connector, page_size, refusal = "steam", 30, 403

    @property
    def options(self):
        return {"app": 620, "base_url": self.url}

    def answer(self, request):
        asked = json.loads(request.get("input_json"))
        assert request.path == "/IUserReviewsService/GetAppReviews/v1/"
        assert (asked["appid"], asked["filter"], asked["purchase_type"]) == (620, 2, 1)
        posts = self.newest_first()
        start = 0 if asked["cursor"] == "*" else int(asked["cursor"].removeprefix("A+/="))
        if not posts:
            return 200, {"response": {}}
        # The last page names itself as the next.
        following = start + 30 if start + 30 < len(posts) else start
        reviews = [self.review(post) for post in posts[start : start + 30]]
        return 200, {"response": {"reviews": reviews, "cursor": f"A+/={following}"}}

    def review(self, post):
        return {
            "recommendationid": str(post.number),
            "author": {"steamid": AUTHOR},
            "language": "english",
            "review": post.text,
            "timestamp_created": int(post.extra.setdefault("created", post.at)),
            "timestamp_updated": int(post.at),
            "voted_up": post.extra.get("liked", True),
        }
