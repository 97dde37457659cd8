from itertools import combinations

import numpy as np
from playwright.sync_api import expect

from tests.viewer.page import EXAMPLE, edges_of


def test_an_upload_shows_the_findings_and_the_network(viewer):
    viewer.upload()
    result = viewer.fit()
    assert viewer.drawn_edges() == edges_of(result) != []
    assert viewer[".finding p"].all_text_contents() == [one["message"] for one in result["diagnostics"]["findings"]]
    colours = viewer.canvas("cy => cy.edges().map(e => [e.data('weight') > 0, e.style('line-color')])")
    assert set(map(tuple, colours)) == {(True, "rgb(0,114,178)"), (False, "rgb(213,94,0)")}
    expect(viewer["#path polyline"]).to_have_count(2)


def test_the_slider_and_the_rule_change_edges_and_leave_nodes_in_place(viewer):
    viewer.upload()
    places, tuned = viewer.places(), viewer.drawn_edges()
    viewer["#penalty"].press("Home")
    viewer.settle()
    penalty = viewer["#penalty-text"].text_content().split()[0]
    either = viewer.drawn_edges()
    assert either == edges_of(viewer.fit(penalty=penalty))
    viewer.page.get_by_label("AND", exact=True).check()
    viewer.settle()
    assert viewer.drawn_edges() == edges_of(viewer.fit(penalty=penalty, rule="and"))
    assert len(tuned) < len(viewer.drawn_edges()) < len(either)
    viewer.page.get_by_label("OR", exact=True).check()
    viewer.button("Reset").click()
    viewer.settle()
    assert viewer.drawn_edges() == tuned
    assert viewer.places() == places


def test_a_clicked_node_shows_its_regression_and_plots(viewer):
    viewer.upload()
    viewer.click_node("fatigue")
    expect(viewer["#node-name"]).to_have_text("fatigue")
    for predictor, coefficient in viewer.fit()["coefficients"]["fatigue"].items():
        cell = viewer["#node tr"].filter(has_text=predictor).locator("td").nth(1)
        expect(cell).to_have_text(f"{coefficient:.3f}".replace("-", "\N{MINUS SIGN}"))
    for plot in ("Residuals against fitted values", "Q-Q plot"):
        expect(viewer.page.get_by_role("img", name=plot).locator("circle")).to_have_count(400)
    viewer.button("Leave it out").click()
    viewer.settle()
    assert viewer.drawn_edges() == edges_of(viewer.fit(exclude="fatigue"))


def test_the_table_of_edges_is_searched_and_sorted(viewer):
    viewer.upload()
    viewer.button("Node").click()
    assert viewer.column(1) == sorted(edge["source"] for edge in viewer.fit()["edges"])
    viewer["#edge-search"].fill("MOOD")
    ends = {*viewer.column(1), *viewer.column(2)}
    assert ends == {"low_mood", *viewer.fit()["adjacency"]["or"]["low_mood"]}


def test_it_works_by_keyboard_on_a_narrow_screen(viewer):
    viewer.page.set_viewport_size({"width": 360, "height": 700})
    viewer.button("Wellbeing survey").press("Enter")
    viewer.settle()
    viewer.find("worry")
    expect(viewer["#node"]).to_be_focused()
    expect(viewer["#node-plots svg"]).to_have_count(2)
    assert viewer.page.evaluate("document.documentElement.scrollWidth") == 360
    # In one step, since the page may still be scrolling to the node.
    tops = viewer.page.evaluate(
        "['findings', 'network'].map(id => document.getElementById(id).getBoundingClientRect().y)"
    )
    assert tops[0] < tops[1]
    viewer.page.keyboard.press("Escape")
    expect(viewer["#node"]).to_be_hidden()
    before = viewer.places()["worry"]
    viewer.page.keyboard.press("ArrowLeft")
    assert viewer.places()["worry"]["x"] > before["x"]


def test_five_thousand_nodes_are_drawn_in_part(viewer, tmp_path):
    chain = np.random.default_rng(0).normal(size=(80, 5001))
    np.save(file := tmp_path / "wide.npy", chain[:, 1:] + chain[:, :-1])
    viewer.upload(file)
    expect(viewer["#drawn"]).to_contain_text("only the strongest edges and the best-connected part: 60 of 5,000 nodes")
    boxes = viewer.canvas("cy => cy.nodes().map(n => n.boundingBox())")
    for a, b in combinations(boxes, 2):
        assert a["x2"] < b["x1"] or b["x2"] < a["x1"] or a["y2"] < b["y1"] or b["y2"] < a["y1"]
    name = next(name for name in (f"V{j}" for j in range(4000, 5000)) if name not in viewer.places())
    viewer.find(name)
    expect(viewer["#drawn"]).to_contain_text(name)
    assert name in viewer.places()


def test_a_dropped_file_is_fitted(viewer):
    script = "text => { const held = new DataTransfer(); held.items.add(new File([text], 'a.csv')); return held }"
    viewer["body"].dispatch_event("drop", {"dataTransfer": viewer.page.evaluate_handle(script, EXAMPLE.read_text())})
    viewer.settle()
    assert viewer.drawn_edges() == edges_of(viewer.fit())
