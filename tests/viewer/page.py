"""The viewer as a user works it."""

import os
import subprocess
from pathlib import Path

import orjson
from playwright.sync_api import expect

EXAMPLE = Path(__file__).parents[2] / "examples" / "wellbeing.csv"


class Viewer:
    def __init__(self, page, server):
        self.page, self.server = page, server
        page.goto(server.url)

    def __getitem__(self, selector):
        return self.page.locator(selector)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def upload(self, file=EXAMPLE):
        self["#file"].set_input_files(file)
        expect(self["#source"]).to_have_text(file.name)
        self.settle()

    def settle(self):
        """Wait for a result or an error."""
        expect(self["#results:not([aria-busy=true]):visible, .problem"].first).to_be_visible()

    def fit(self, file=EXAMPLE, **options):
        """What the API answers when it is asked directly."""
        return self.server.client.post("/v1/fit", content=file.read_bytes(), params=options).json()

    def canvas(self, script):
        return self["#network"].evaluate(f"container => ({script})(container._cyreg.cy)")

    def places(self):
        return self.canvas("cy => Object.fromEntries(cy.nodes().map(n => [n.data('name'), n.renderedPosition()]))")

    def drawn_edges(self):
        fields = "e.source().data('name'), e.target().data('name'), e.data('weight'), e.style('line-style') == 'solid'"
        return sorted(map(tuple, self.canvas(f"cy => cy.edges().map(e => [{fields}])")))

    def click_node(self, name):
        self["#network"].click(position=self.places()[name])

    def find(self, name):
        self["#find"].fill(name)
        self["#find"].press("Enter")

    def column(self, place):
        return self[f"#edges td:nth-child({place})"].all_text_contents()

    def download(self, name):
        with self.page.expect_download() as event:
            self.button(name).click()
        return event.value.suggested_filename, event.value.path().read_bytes()

    def run_curl(self, folder=None, **variables):
        environment = {"PATH": os.environ["PATH"], **variables}
        command = self["#curl"].text_content()
        return orjson.loads(subprocess.check_output(command, shell=True, cwd=folder, env=environment))


def edges_of(result):
    return sorted((edge["source"], edge["target"], edge["weight"], edge["mutual"]) for edge in result["edges"])
