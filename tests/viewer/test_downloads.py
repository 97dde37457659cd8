import csv
import io

from playwright.sync_api import expect

from tests.viewer.page import EXAMPLE, edges_of

HOSTILE = [
    "<img src=x onerror=alert(1)>",
    "__proto__",
    "constructor",
    'say "a, b"',
    "it's $(touch made)",
    "#n1, [x]",
    "睡眠",
    "=1+1",
    "n0",
    "</h2><b>",
]


def test_downloads_and_curl_repeat_what_is_shown(viewer):
    viewer.upload()
    viewer["#penalty"].press("Home")
    viewer.page.get_by_label("AND", exact=True).check()
    viewer.settle()
    name, content = viewer.download("Edges CSV")
    rows = csv.DictReader(io.StringIO(content.decode()))
    assert name == "wellbeing-network.csv"
    assert sorted((r["source"], r["target"], float(r["weight"]), r["mutual"] == "true") for r in rows) == (
        viewer.drawn_edges()
    )
    assert edges_of(viewer.run_curl(EXAMPLE.parent)) == viewer.drawn_edges()
    marks = {"Report": b"AND rule", "Picture": b"<svg", "GraphML": b"<graphml", "Cytoscape": b'"elements"'}
    for button, mark in marks.items():
        assert mark in viewer.download(button)[1]


def test_names_stay_text_on_the_page_and_in_the_shell(viewer, tmp_path):
    file = tmp_path / "it's $(touch made) `touch made` <b>.csv"
    with file.open("w", newline="", encoding="utf-8") as sheet:
        rows = [row[1:-1] for row in csv.reader(EXAMPLE.read_text().splitlines()[1:])]
        csv.writer(sheet).writerows([HOSTILE, *rows])
    viewer.upload(file)
    assert viewer.drawn_edges() == edges_of(viewer.fit(file))
    assert {*viewer.column(1), *viewer.column(2)} == set(HOSTILE)
    for name in HOSTILE[:6]:
        viewer.find(name)
        expect(viewer["#node-name"]).to_have_text(name)
        expect(viewer["#node-plots svg"]).to_have_count(2)
        expect(viewer["main img, main :not(.legend li) > b"]).to_have_count(0)
    for name in HOSTILE[3:5]:
        viewer.find(name)
        viewer.button("Leave it out").click()
        viewer.settle()
    assert viewer.run_curl(tmp_path)["names"] == HOSTILE[:3] + HOSTILE[5:]
    assert list(tmp_path.iterdir()) == [file]
