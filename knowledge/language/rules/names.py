"""The people, organisations, places, projects and products that a fact names."""

from knowledge.language.rules import names_chinese, names_english
from knowledge.language.rules.graph import Graph, Name
from knowledge.text import name_key

MOST_NAMES = 12
LONGEST_READ = 2000


def find_names(text: str) -> Graph:
    text = text[:LONGEST_READ].replace("’", "'")
    graphs = [names_english.find(text), *([] if text.isascii() else [names_chinese.find(text)])]
    names: dict[str, Name] = {}
    for name in (name for graph in graphs for name in graph.names):
        if name_key(name.text):
            names.setdefault(name_key(name.text), name)
    return Graph(tuple(names.values())[:MOST_NAMES], tuple(link for graph in graphs for link in graph.links))
