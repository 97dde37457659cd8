from playwright.sync_api import expect

from tests.viewer.page import EXAMPLE


def deletion(viewer):
    return viewer.page.expect_response(lambda response: response.request.method == "DELETE")


def test_stability_joins_the_table_and_leaves_no_job(viewer):
    viewer.upload()
    viewer["#replicates"].select_option("100")
    with deletion(viewer) as deleted:
        viewer.button("Check stability").click()
    expect(viewer["#stability-result"]).to_contain_text("came back")
    options = {"replicates": 100, "case_drops": 100}
    direct = viewer.server.client.post("/v1/stability", content=EXAMPLE.read_bytes(), params=options).json()
    assert viewer.column(5) == [f"{edge['frequency']:.0%}" for edge in direct["edges"]]
    assert b"frequency" in viewer.download("Stability CSV")[1]
    assert viewer.server.client.get(deleted.value.url).status_code == 404


def test_a_running_check_shows_progress_and_is_cancelled(viewer):
    viewer.upload()
    viewer["#option-tuning"].select_option("stars")
    viewer.settle()
    viewer.button("Check stability").click()
    expect(viewer["#stability-progress"]).not_to_have_attribute("value", "0")
    with deletion(viewer) as deleted:
        viewer.button("Cancel").click()
    assert deleted.value.ok
    expect(viewer["#stability-result"]).to_have_text("Cancelled.")
    expect(viewer.button("Check stability")).to_be_focused()
