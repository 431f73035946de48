from django import template

from knowledge.admin.labels import label, project_name, true_from

register = template.Library()
register.filter(label)
register.filter(project_name)
register.filter(true_from)
