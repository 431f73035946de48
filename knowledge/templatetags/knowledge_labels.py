from django import template

from knowledge.admin.labels import label, true_from

register = template.Library()
register.filter(label)
register.filter(true_from)
