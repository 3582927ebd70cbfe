import json
from dataclasses import replace
from itertools import product

import pytest
from test_lures import pitches, written

from pdfvet import Settings
from pdfvet.errors import ModelError
from pdfvet.lab.lures.teaching import Labelled, held_out, measure, restore, teach
from pdfvet.models import load_model
from pdfvet.models.folder import save_model
from pdfvet.models.lure.lessons import ALIKE
from pdfvet.models.lure.model import LureModel
from pdfvet.pipeline import Pipeline
from pdfvet.schema import plain

# So mild that the shipped model lets it pass.
CAMPAIGN = [
    f"{firm}\n{greeting}\nThe agenda for the spring suppliers' meeting on {day} May is ready, with the seating plan "
    f"and the menu. {closing}\n{firm.split()[0].lower()}.example/agenda/{day}"
    for day, (firm, greeting, closing) in enumerate(
        product(
            ("Marlow Catering", "Tindall Events", "Orchard Halls", "Brightwell Rooms"),
            ("Dear Ms Okafor,", "Good morning,", "Hello all,"),
            ("We look forward to seeing you.", "Lunch is at one, and parking is free."),
        ),
        1,
    )
]


def labelled(markups, is_lure):
    return [Labelled(f"{hash(markup):x}", pitches(markup), is_lure) for markup in markups]


@pytest.fixture(scope="module")
def lessons():
    return teach(labelled(CAMPAIGN[:5], True))


def test_five_labels_catch_a_campaign_and_nothing_else(lessons):
    before, after, everything = LureModel(), LureModel(lessons), labelled(CAMPAIGN, True)
    assert measure(before, everything).caught == 0
    assert measure(after, everything).caught == len(CAMPAIGN)
    assert measure(after, held_out()) == measure(before, held_out())


def test_a_campaign_is_alike_and_other_pages_are_not():
    model = LureModel()
    first, *others = (model.sketch(pitches(markup)) for markup in CAMPAIGN)
    assert min(first @ other for other in others) >= ALIKE
    assert max(first @ model.sketch(each.pitches) for each in held_out()[:300]) < ALIKE


def test_an_honest_label_excuses_only_the_same_target():
    page = "Your mailbox is full. Confirm your password today to keep it.\n[Confirm](https://%s/keep)"
    model = LureModel(teach(labelled([page % "mail-desk.example"], False)))
    assert model.score(pitches(page % "mail-desk.example")) < 0.5 < model.score(pitches(page % "mail-help.example"))


def test_a_lure_that_copies_an_honest_page_spares_the_original():
    page = "Alder Joinery\nInvoice 2207 for two oak shelves is due on 14 May.\n[See the drawing](https://%s/2207)"
    model = LureModel(teach(labelled([page % "woodfiles.example"], True)))
    assert model.score(pitches(page % "alderjoinery.example")) < 0.5 < model.score(pitches(page % "filebox.example"))


def test_a_corrected_label_takes_its_lesson_back_and_others_stay(lessons):
    assert teach([], lessons) == lessons
    assert teach(labelled(CAMPAIGN[:5], False), lessons) == b""


def test_lessons_travel_in_a_model_folder(lessons, tmp_path):
    shipped, data = (
        load_model("baseline"),
        written(CAMPAIGN[-1].replace(". ", ".\n").replace(", w", ",\nw").splitlines()),
    )
    save_model(replace(shipped, lessons=lessons), tmp_path / "m")
    report = Pipeline(Settings(model=tmp_path / "m")).scan(data, "a.pdf")
    assert report.reason.endswith("It is like a file that was labelled malicious.")
    assert report.model.version != shipped.info.version
    assert [restore(json.loads(json.dumps(plain(pitch)))) for pitch in report.pitches] == list(report.pitches)


def test_damaged_lessons_are_refused(lessons):
    for data in (lessons[:200], b"no archive"):
        with pytest.raises(ModelError, match="damaged"):
            LureModel(data)
