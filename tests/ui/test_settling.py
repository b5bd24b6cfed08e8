"""The Adjudicate page settles nothing unseen, and replaces no reference unasked."""

from dataclasses import replace

import pytest
from PySide6.QtWidgets import QInputDialog, QPushButton

from hdm_desktop.domain.errors import HdmError
from hdm_desktop.domain.records import Answer, Origin
from hdm_desktop.exchange.task_file import write_task
from hdm_desktop.ui.pages.adjudication import AdjudicationPage
from hdm_desktop.workflow import adjudicating, advising, opening
from hdm_desktop.workflow.importing_images import import_images
from tests import worlds
from tests.ui.acts import MOMENT, command, question, reply, written
from tests.worlds import CHEST, png

pytestmark = pytest.mark.usefixtures("clock")


@pytest.fixture
def settled(monkeypatch):
    """The answer and origin of each reference that is entered."""
    entered, enter = [], adjudicating.set_reference

    def note(project, key, answer, origin):
        enter(project, key, answer, origin)
        entered.append((answer, origin))

    monkeypatch.setattr(adjudicating, "set_reference", note)
    return entered


def disputed(make, tmp_path, images=True):
    project = make(CHEST)
    worlds.add_reads(project, "ana", "ab", [[1, 0, 1]] * 2)
    worlds.add_reads(project, "bo", "ab", [[0, 1, 0]] * 2)
    if images:
        import_images(project, [png(tmp_path / "a.png", 1), png(tmp_path / "b.png", 2)])
    return project


def open_first(user, project):
    user.open(project)
    page = user.go(AdjudicationPage)
    page.list.setCurrentRow(0)
    user.wait()
    assert page.dispute.name == "a"
    return page


def unreadable(page):
    return next(button for button in page.findChildren(QPushButton) if button.text() == "Unreadable")


@pytest.fixture
def review(user, make, tmp_path, clock):
    project = disputed(make, tmp_path)
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    user.open(project)
    user.window.session.review_wanted.emit("Missed", [(advising.find_case(project, "a"), "a")])
    user.wait()
    clock(MOMENT)
    return user.page


def test_a_dispute_whose_image_is_gone_can_only_be_unreadable(user, clock, make, tmp_path, settled):
    project = disputed(make, tmp_path)
    (tmp_path / "a.png").unlink()
    page = open_first(user, project)
    clock(MOMENT)
    user.click(page.form.rows["Nodule"].tick)
    assert not page.settle.isEnabled()
    user.click(unreadable(page))
    assert "Nodule" in question(user).text()
    reply(user, go_on=True)
    assert [str(answer) for answer, _ in settled] == ["Unreadable"]


def test_a_dispute_with_no_image_is_settled_only_by_a_choice(user, clock, make, tmp_path, settled):
    page = open_first(user, disputed(make, tmp_path, images=False))
    clock(MOMENT)
    assert not page.settle.isEnabled()
    user.click(page.no_finding)
    user.click(page.settle)
    assert (page.dispute.name, page.settle.isEnabled()) == ("b", False)
    user.click(page.form.rows["Nodule"].tick)
    user.click(page.settle)
    assert [str(answer) for answer, _ in settled] == ["No finding", "Nodule"]


@pytest.mark.parametrize("button", [lambda page: page.settle, unreadable])
def test_a_double_click_settles_one_dispute(user, clock, make, tmp_path, settled, button):
    page = open_first(user, disputed(make, tmp_path))
    clock(MOMENT)
    button(page).click()
    button(page).click()
    user.wait()
    button(page).click()
    user.wait()
    assert (len(settled), page.list.count()) == (1, 1)
    assert "only just appeared" in written(page)


def test_an_open_dispute_starts_empty_and_takes_another_finding(user, make, tmp_path, settled):
    page = open_first(user, disputed(make, tmp_path))
    assert (page.form.answer(), page.settle.text()) == (Answer(), 'Settle as "No finding"')
    assert page.form.other.isVisible()
    user.qtbot.keyClicks(page.form.other, "Free gas")
    user.click(page.settle)
    assert settled == [(Answer(other="Free gas"), Origin.ADJUDICATED)]


def test_a_refused_reference_keeps_its_ticks_and_can_be_tried_again(user, make, tmp_path, monkeypatch):
    def refuse(*_):
        raise HdmError("The disk is full.")

    page = open_first(user, disputed(make, tmp_path))
    monkeypatch.setattr(adjudicating, "set_reference", refuse)
    user.click(page.form.rows["Nodule"].tick)
    user.click(page.settle)
    assert (page.form.answer().labels, page.settle.isEnabled()) == (("Nodule",), True)


def test_a_review_shows_the_reference_and_asks_before_replacing_it(user, review, settled):
    assert (review.form.answer().labels, review.settle.isEnabled()) == (("Effusion",), False)
    user.click(review.form.rows["Effusion"].tick)
    user.click(review.settle)
    assert "It is: Effusion\nIt would be: No finding" in question(user).text()
    reply(user, go_on=False)
    assert settled == []
    user.click(review.settle)
    reply(user, go_on=True)
    assert (review.dispute.reference, review.settle.isEnabled()) == (Answer(), False)


def test_unreadable_asks_before_it_replaces_a_reference(user, review, settled):
    user.click(unreadable(review))
    assert settled == []
    assert "It is: Effusion\nIt would be: Unreadable" in question(user).text()


def test_a_reference_can_be_confirmed_as_it_stands(user, review, settled):
    user.click(review.confirmed)
    user.click(review.settle)
    assert settled == [(Answer(("Effusion",)), Origin.CONFIRMED)]


def test_a_review_keeps_its_ticks_when_the_store_changes(user, review):
    user.click(review.form.rows["Nodule"].tick)
    user.window.session.changed.emit()
    user.wait()
    assert review.form.answer().labels == ("Effusion", "Nodule")


def test_a_conflict_with_a_confirmed_reference_is_settled_by_keeping_it(user, make, tmp_path, clock, settled):
    project = disputed(make, tmp_path)
    adjudicating.set_reference(
        project, advising.find_case(project, "a"), Answer(("Nodule",)), Origin.CONFIRMED
    )
    worlds.add_references(project, ["a"], [[1, 0, 0]])
    user.open(project)
    page = user.go(AdjudicationPage)
    user.window.session.changed.emit()
    user.wait()
    page.list.setCurrentRow([page.list.item(row).text() for row in range(2)].index("a"))
    user.wait()
    clock(MOMENT)
    assert page.form.rows["Nodule"].figure.text() == "1 of 2"  # references are no votes
    user.click(page.settle)
    assert (question(user), len(settled)) == (None, 1)
    assert "confirmed by CT" in user.window.notice.message.text()
    user.click(page.copy_reference)
    user.click(page.settle)
    assert settled[1:] == [(Answer(("Nodule",)), Origin.ADJUDICATED)]
    assert [name for _, name in adjudicating.disputes(project)] == ["b"]


@pytest.fixture
def relabelled(make, tmp_path):
    """Effusion has become Fluid in task.toml."""
    project = disputed(make, tmp_path)
    write_task(project.folder / "task.toml", replace(CHEST, labels=("Fluid", *CHEST.labels[1:])))
    return project


def test_a_retired_label_is_shown_in_its_read_and_the_notice_of_it_outlasts_others(user, relabelled):
    page = open_first(user, relabelled)
    assert "Pneumothorax, Effusion (retired)" in written(page)
    user.window.session.said.emit("Something else.", [])
    assert "Rename a label" in user.window.notice.message.text()


def test_enter_alone_never_gives_a_retired_labels_reads_to_another(user, relabelled, monkeypatch):
    monkeypatch.setattr(QInputDialog, "getItem", lambda *given, **_: (given[3][0], True))
    user.open(relabelled)
    command(user, "rename_label")
    assert 'Is "Fluid" only a new name for "Effusion"?' in question(user).text()
    reply(user, go_on=False)
    assert list(opening.retired_labels(user.window.session.project)) == ["Effusion"]
    command(user, "rename_label")
    reply(user, go_on=True)
    user.wait()
    assert not opening.retired_labels(user.window.session.project)
