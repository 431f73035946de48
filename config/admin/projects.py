"""Renaming and merging projects. Their list and their own pages are knowledge's."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.utils.translation import gettext_lazy as _

from config.admin.pages import refusals_on, submitted
from config.models import PROJECT_LENGTH, Project
from config.projects.editing import merge_projects, rename_project


class RenameForm(forms.Form):
    name = forms.CharField(
        label=_("Name"), max_length=PROJECT_LENGTH, help_text=_("The old name goes on working, in tools too.")
    )


class MergeForm(forms.Form):
    def __init__(self, data: Any, project: Project) -> None:
        super().__init__(data, label_suffix="")
        self.fields["into"] = forms.ModelChoiceField(
            Project.objects.exclude(pk=project.pk),
            empty_label=_("Choose one"),
            label=_("Project"),
            help_text=_(
                "It takes over the facts, conversations, lessons and checkouts. A token that is limited to "
                "either can then read both. This cannot be undone."
            ),
        )


def rename_page(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)
    form = RenameForm(submitted(request), initial={"name": project.name}, label_suffix="")
    if form.is_valid():
        with refusals_on(form):
            rename_project(project=project, **form.cleaned_data)
            return redirect("admin:config_project_change", pk)
    return _page(request, project, form, _("Rename"))


def merge_page(request: HttpRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)
    form = MergeForm(submitted(request), project)
    if form.is_valid():
        with refusals_on(form):
            into = merge_projects(project=project, **form.cleaned_data)
            messages.success(request, _("“%(name)s” is now part of this project.") % {"name": project.name})
            return redirect("admin:config_project_change", into.pk)
    return _page(request, project, form, _("Merge into another project"))


def _page(request: HttpRequest, project: Project, form: forms.Form, title: Any) -> TemplateResponse:
    context = admin.site.each_context(request) | {"title": title, "project": project, "form": form}
    return TemplateResponse(request, "config/project_form.html", context)
