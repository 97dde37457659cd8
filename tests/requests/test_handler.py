import json
import tracemalloc
from dataclasses import replace

import orjson
import pytest

import nodewise
from nodewise.analyses import NAMES, analysis_named
from nodewise.declaration import Side
from nodewise.errors import Cancelled, InputError
from nodewise.exports import JSON
from nodewise.requests.examples import example_request
from nodewise.requests.footprint import footprint, parsing_memory
from nodewise.requests.handler import Handler
from nodewise.requests.options import kinds_of
from nodewise.requests.request import DATA, Request
from nodewise.runtime import cancellation
from nodewise.runtime.context import Context
from nodewise.runtime.pool import Pool
from tests.reference import chain
from tests.servers import WELLBEING

FIT = analysis_named("fit")
WITH_MODEL = replace(
    FIT,
    sides=(Side("model", "A fitted model.", is_table=False, required=True),),
    read=lambda document, options, sides: document.table(options.model_copy(update=dict(sides["model"]))),
    formats={"json": JSON, "dense": replace(JSON, implies={"matrices": True})},
)


@pytest.mark.parametrize("name", NAMES)
def test_no_number_is_too_large_to_be_refused(name):
    analysis = analysis_named(name)
    example = example_request(analysis)
    for option, kind in kinds_of(analysis.options).items():
        for huge in (1e308, 10**400) if kind.scalar is int else (10**400,) if kind.scalar is float else ():
            keywords = {option: [huge] if kind.shape == "list" else huge}
            for request in ({"keywords": keywords}, {"texts": [(option, str(huge))]}):
                with pytest.raises(InputError, match=option):
                    Handler(Context()).read(Request(analysis, {DATA: orjson.dumps(example)}, **request))


def test_reading_and_rendering_hear_the_requests_check():
    def stop():
        raise Cancelled("Stop.")

    handler = Handler(Context(Pool(check=stop)))
    with pytest.raises(Cancelled):
        handler.read(Request(replace(FIT, read=lambda *_: cancellation.check()), {DATA: WELLBEING}))
    with pytest.raises(Cancelled):
        handler.render({"names": []}, replace(JSON, render=lambda _: cancellation.check()))
    cancellation.check()


def test_a_document_beside_the_data_steers_the_reading_and_a_format_implies_an_option():
    inputs = {DATA: WELLBEING, "model": b'{"columns": ["worry", "pain", "fatigue"]}'}
    result = json.loads(Handler(Context()).answer(Request(WITH_MODEL, inputs, format="dense")))
    assert result["names"] == ["worry", "pain", "fatigue"]
    assert "matrices" in result
    assert not inputs


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({}, "model is required"),
        ({"model": b"{"}, "not valid JSON"),
        ({"model": b"[1]"}, "JSON object"),
        ({"model": b"{}", "node_sheet": b"a,b\n"}, "takes no node_sheet"),
        ({"model": b"{}", DATA: b'{"data": [[1, 2]], "model": {}}'}, "twice"),
    ],
)
def test_a_wrong_side_is_named(inputs, words):
    with pytest.raises(InputError, match=words) as refusal:
        Handler(Context()).read(Request(WITH_MODEL, {DATA: WELLBEING} | inputs))
    assert refusal.value.faults[0].pointer in ("/model", "/node_sheet")


@pytest.mark.parametrize("length", [3, 500])
@pytest.mark.parametrize(
    ("name", "options"),
    [("fit", {"penalty": 0, "matrices": True}), ("path", {"penalty_count": 200, "penalty_ratio": 0.01})],
)
def test_forecasts_of_json_cover_what_it_takes(name, options, length):
    names = [str(column).rjust(length, "x") for column in range(60)]
    result = getattr(nodewise, name)(chain(100, 60), names=names, **options)
    text = JSON.render(result)
    assert 0.7 * len(text) < footprint(result).text < 6 * len(text)
    tracemalloc.start()
    try:
        loaded = orjson.loads(text)
        assert loaded
        assert tracemalloc.get_traced_memory()[0] < parsing_memory(text)
    finally:
        tracemalloc.stop()
