"""The store, and graphs as people really save them."""

import gzip
import json
from contextlib import suppress

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from backtrail import InputError
from backtrail.environments.kg import sparql
from backtrail.environments.kg.store import Store
from backtrail.support.files import MAX_CELL

TRIPLES = [
    ('"Weird Al" Yankovic', "born in", "Downey, California"),
    ("Zoë", "born in", "Köln"),
    ("Zoë", "knows", '"Weird Al" Yankovic'),
]
TSV = "".join("\t".join(triple) + "\n" for triple in TRIPLES)


def joined(delimiter, rows=TRIPLES):
    quoted = (('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    return "".join(delimiter.join(row) + "\n" for row in quoted)


def saved(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


RECORDS = [dict(zip(("Head", "Relation", "Tail"), triple, strict=True)) for triple in TRIPLES]
SAVINGS = {
    "plain.tsv": TSV,
    "mark.tsv": TSV.encode("utf-8-sig"),
    "unicode.txt": TSV.replace("\n", "\r\n").encode("utf-16"),
    "no-mark.tsv": TSV.encode("utf-16-be"),
    "windows.tsv": TSV.encode("cp1252"),
    "late-accent.tsv": ("\n" * 200_000 + TSV).encode("cp1252"),
    "mac.tsv": TSV.replace("\n", "\r"),
    "blanks.tsv": "\n\t\t\n" + TSV.replace("\n", "\t\n\n") + TSV,
    "ZIPPED.TSV.GZ": gzip.compress(TSV.encode("utf-16")),
    "quoted.tsv": joined("\t"),
    "spreadsheet.tsv": TSV.replace('"Weird Al" Yankovic', '"""Weird Al"" Yankovic"'),
    "commas.csv": joined(","),
    "title.csv": "My graph, first draft;;\n\nSubject;Predicate;OBJECT\n" + joined(";"),
    "columns.csv": "tail,weight,head,relation\n"
    + joined(",", [(o, "1", s, r) for s, r, o in TRIPLES]),
    "joined.tsv": "# People\n" + 2 * ("head\trelation\ttail\n" + TSV),
    "array.json": json.dumps(RECORDS, indent=1).encode("utf-16"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "lists.json": json.dumps(TRIPLES),
    "lists.jsonl": "\n".join(map(json.dumps, TRIPLES)),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_a_graph_is_the_same_however_it_was_saved(name, tmp_path):
    assert Store.open(saved(tmp_path / name, SAVINGS[name])).triples() == TRIPLES


def test_a_graph_may_be_a_workbook_or_parquet(tmp_path):
    pandas.DataFrame(RECORDS).to_excel(tmp_path / "g.xlsx", index=False)
    pandas.DataFrame(RECORDS).to_parquet(tmp_path / "g.parquet")
    for name in ("g.xlsx", "g.parquet"):
        assert Store.open(tmp_path / name).triples() == TRIPLES


REFUSALS = {
    "short.tsv": (TSV + "a\tb\n", "line 4: expected subject, relation, object"),
    "comma.csv": ("a,b,c\nd,e,Paris, Texas\n", "line 2: .* needs quotes"),
    "unclosed.csv": ('a,b,c\nd,e,"f\n', "line 2: not a valid table row"),
    "late-header.tsv": (TSV + "s\tp\to\n", "line 4: this looks like a header"),
    "empty.tsv": ("\n", "has no triples"),
    "picture.tsv": (b"\x89PNG\r\n\x1a\n\0\0\rIHDR" + bytes(range(256)), "not a text file"),
    "damaged.tsv": (TSV.encode() + b"a\tb\t\xff\n", "not text in utf-8"),
    "cut.tsv.gz": (gzip.compress(TSV.encode())[:-12], "cut short"),
    "long.tsv": ("a" * MAX_CELL, "longer than the limit"),
    "bad.nt": ("<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> .\n", "line 2"),
    "cut.json": (json.dumps(RECORDS)[:-9], "record 3: not valid JSON"),
    "deep.json": ("[" * 100_000, "nested deeper"),
    "other.json": ('[{"triples": 3}]', "not a T-REx document"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_bad_file_is_refused_with_its_cause(name, tmp_path):
    content, cause = REFUSALS[name]
    with pytest.raises(InputError, match=f"{name}.*{cause}"):
        Store.open(saved(tmp_path / name, content))


PIECES = ["a", "é", "\t", ",", ";", '"', "\n", "\r", " ", "#", "\0", "[", "]", "{", "}", ":", "1"]
PIECES += ["<urn:a>", " .", "_:b", "@en", "null", "id", "label", '"triples"', '"\\ud800"', '"a"']
CONTENT = st.binary(max_size=40) | st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize("ending", ["tsv", "csv", "nt", "ttl", "json"])
@given(content=CONTENT)
@pytest.mark.slow
def test_any_file_gives_a_graph_or_a_named_error(ending, tmp_path, content):
    file, graph = saved(tmp_path / f"any.{ending}", content), saved(tmp_path / "good.tsv", TSV)
    with suppress(InputError):
        store = Store.open(file)
        assert len(store.solve([("?s", "?r", "?o")])) == len(store) > 0
    with suppress(InputError):
        assert Store.open(graph, labels=[file], texts=[file]).label("Zoë") == "Zoë"


def test_lookups():
    store = Store.of([*TRIPLES[::-1], TRIPLES[0]])
    al = TRIPLES[0][0]

    assert store.outgoing("Zoë") == [("born in", "Köln"), ("knows", al)]
    assert store.incoming(al) == [("knows", "Zoë")]
    assert (store.objects("Zoë", "knows"), store.subjects("born in", "Köln")) == ([al], ["Zoë"])
    assert store.has("Zoë", "knows", al) and not store.has(al, "knows", "Zoë")
    assert [store.degree(name) for name in (al, "Köln", "nobody")] == [2, 1, 0]
    assert store.triples("knows") == TRIPLES[2:] and store.triples("likes") == []
    assert store.solve([("?a", "knows", "?b"), ("?b", "born in", "?c")]) == [
        {"?a": "Zoë", "?b": al, "?c": "Downey, California"}
    ]
    assert len(store.solve([("?a", "born in", "?b")], limit=1)) == 1


HOSTILE = ["a> } UNION { ?x ?p ?o", '" . #', "http://a/b> ?p ?o . #", "kg:a", "%61", "\\u003e", "?"]


@given(name=st.sampled_from(HOSTILE) | st.text(min_size=1))
def test_a_name_never_alters_a_query(name):
    if not sparql.is_variable(name):
        store = Store.of([("right", name, name), (name, "is", "it"), ("wrong", name, name + "a")])
        assert store.solve([("?x", name, name)])[0] == {"?x": "right"}
        assert store.solve([("?x", "is", "it")]) == [{"?x": name}]


def test_a_large_graph_is_kept_on_disk_until_it_is_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(sparql, "ON_DISK_FROM", 3)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    store = Store.of(TRIPLES)

    assert store.solve([("?x", "born in", "Köln")]) == [{"?x": "Zoë"}]
    assert list(tmp_path.glob("backtrail-*/*.sst"))
    del store
    assert not list(tmp_path.glob("backtrail-*"))


def test_labels_and_texts_are_found_beside_the_graph_or_named(tmp_path):
    saved(tmp_path / "train.txt", "Q1 P1 Q2\n")
    saved(tmp_path / "test.txt", "Q2\tP1\tNew_York\n")
    saved(tmp_path / "false_triples.tsv", "Q2\tP1\tQ1\n")
    saved(tmp_path / "Labels.csv", "Name;ID\nZoë;Q1\n;Q2\n".encode("cp1252"))
    saved(tmp_path / "relations.json", '{"P1": {"label": "knows"}}')
    saved(tmp_path / "entities.txt", "Q1\nQ2\n")
    saved(tmp_path / "texts.jsonl", '{"id": "Q1", "text": "She sails."}')
    store = Store.open(tmp_path)

    assert len(store) == 2
    labels = [store.label(name) for name in ("Q1", "P1", "Q2", "New_York")]
    assert labels == ["Zoë", "knows", "Q2", "New York"]
    assert (store.text("Q1"), store.text("Q2")) == ("She sails.", "")
    assert Store.open(tmp_path, [saved(tmp_path / "de.tsv", "Q1\tSie\n")]).label("Q1") == "Sie"


def test_turtle_and_n_triples_agree(tmp_path):
    turtle = """@prefix : <http://example.org/> .
        @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
        :ada rdfs:label "Ada"@en, "Adá"@es ; rdfs:comment "Counts." ; :born 1815 ; :knows [] ."""
    lines = """<http://example.org/ada> <http://example.org/knows> _:someone .
<http://example.org/ada> <http://example.org/born> "1815"^^<http://www.w3.org/2001/XMLSchema#integer> .
"""  # noqa: E501
    store = Store.open(saved(tmp_path / "g.ttl.gz", gzip.compress(turtle.encode("utf-16"))))

    assert store.triples() == Store.open(saved(tmp_path / "g.nt", lines)).triples()
    assert [store.label(name) for name in store.triples()[0]] == ["Ada", "born", "1815"]
    assert store.text("http://example.org/ada") == "Counts."
    saved(tmp_path / "labels.ttl", turtle)
    assert Store.open(tmp_path / "g.nt").label("http://example.org/ada") == "Ada"


def test_t_rex_keeps_its_alignments(data):
    store = Store.open(data / "kg/trex")
    facts = {tuple(map(store.label, fact)): fact for fact in store.triples()}
    document, sentence = store.notes.alignment(facts["Andorra", "currency", "Euro"])

    assert len(store) == 21
    assert "Euro" in sentence and sentence in store.text(document)
    assert not {"It", "There"} & set(map(store.label, store.entities()))


def test_codex_has_its_published_size(data):
    store = Store.open(data / "kg/codex-s")

    assert (len(store), len(store.entities()), len(store.relations())) == (36_543, 2_034, 42)
    assert (store.label("Q30"), store.degree("Q30")) == ("United States of America", 1_125)
