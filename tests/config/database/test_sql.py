import pytest
from django.db import transaction
from django.forms import model_to_dict
from django.utils import timezone

from cmdmemory.models import Lesson, Project
from config.database import sql

pytestmark = pytest.mark.django_db


def typed(row):
    return {name: (type(value), value) for name, value in model_to_dict(row).items()}


@pytest.mark.parametrize("ordinary", [True, False])
def test_rows_are_stored_and_read_as_the_orm_does_it(ordinary):
    project = Project.objects.create(key="p", path="/shop")
    lesson = Lesson(key="k", project=project, command="100% '中文'", suspects={"汉": 1}, ordinary=ordinary)
    sql.save(lesson)
    with transaction.atomic():
        assert typed(sql.by_key(Lesson, "k", lock=True)) == typed(Lesson.objects.get()) == typed(lesson)
    lesson.fixed_at, lesson.fix = timezone.now(), "not saved"
    sql.save(lesson, "fixed_at")
    [found] = sql.select(Lesson, "fixed_at = %s", lesson.fixed_at)
    assert (found.fixed_at, found.fix, found.project) == (lesson.fixed_at, "", project)
    assert sql.by_key(Lesson, "other") is None
