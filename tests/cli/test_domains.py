from xml.etree.ElementTree import fromstring

import numpy as np

from earful.model.embeddings import Embeddings, plot


def test_the_command_lists_neighbours_and_plots(embedded, analyzer):
    rows = embedded("domains", "--plot", "map.svg").splitlines()[1:]
    assert [row.split()[0] for row in rows] == analyzer.domains
    assert set(analyzer.domains) < set(
        fromstring((embedded.folder / "map.svg").read_text()).itertext()
    )


def test_the_nearest_come_first_and_names_stay_text():
    names = ["a", "source <b>&", "c"]
    embeddings = Embeddings(names, np.array([[0.0, 0, 0], [3, 4, 0], [0, 0, 1]]))
    assert embeddings.neighbours(0, 5) == [("c", 1), (names[1], 5)]
    assert set(names) < set(fromstring(plot(embeddings)).itertext())


def test_the_names_of_a_cluster_cover_neither_its_dots_nor_each_other():
    vectors = np.array([[0.0, 0], [0.3, 0.05], [0.6, 0.1], [10, 5]])
    svg = fromstring(plot(Embeddings(["a", "b", "c", "far"], vectors)))
    pairs = zip(svg.findall("{*}circle"), svg.findall("{*}text")[1:], strict=True)
    dots, names = zip(*(pair for pair in pairs if pair[1].text != "far"), strict=True)
    assert min(float(name.get("x")) for name in names) > max(float(dot.get("cx")) for dot in dots)
    assert np.diff([float(name.get("y")) for name in names]).min() >= 13
