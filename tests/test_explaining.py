import html
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from conftest import make_rows, tiny_model

import mlta
from mlta.explaining import check_output, fonts

QUESTION = "who directed Alien?"
ODD = "who owns <b>Rex</b> $x^$ \x1b 夜の海 Война ألف ليلة"


@pytest.fixture(scope="module")
def characters():
    return mlta.pipeline(model="simplequestions")


def panels(explanation):
    return {section.title: section.panels for section in explanation.sections}


def test_the_character_model_shows_each_level_for_the_choice_and_a_rival(characters):
    explanation = characters.explain(QUESTION)
    found = panels(explanation)
    assert explanation.result == characters(QUESTION)
    assert found["Scores"][0].items[0][1] == pytest.approx(explanation.result["confidence"], abs=1e-3)
    chosen, rival = found["Relation attention"]
    assert "Directed by" in chosen.title and "Directed by" not in rival.title
    assert list(chosen.weights) == ["relation", "word", "character"] and chosen.weights != rival.weights
    for panel in (chosen, rival, *found["Linker attention"]):
        assert panel.tokens == list(QUESTION)
        assert [sum(row) for row in panel.weights.values()] == pytest.approx([1] * len(panel.weights))


def test_the_general_model_shows_word_pieces_and_explains_refusals(general):
    qa = mlta.pipeline()
    best, _ = panels(qa.explain("who wrote the music for The Birds"))["Relation attention"]
    assert best.title == "Best: The Birds → Music by → ? (not stored)"
    assert "".join(best.tokens) == " [CLS] who wrote the music for [MASK] [SEP]"
    assert sum(best.weights["word"]) == pytest.approx(1)
    assert "names such as" in qa.explain("who directed Rambo")._repr_html_()


@pytest.mark.parametrize(("pooling", "heads"), [("mean", []), ("inner", [1]), ("structure", [3])])
def test_every_pooling_with_attention_is_drawn(pooling, heads):
    settings = {"relation_pooling": pooling, "linking_pooling": pooling, "relation_heads": 3, "linking_heads": 3}
    model, processor = tiny_model(make_rows(12), **settings)
    found = panels(mlta.KnowledgeBaseQAPipeline(model, processor=processor).explain(QUESTION))
    for name in ("Relation attention", "Linker attention"):
        assert [len(panel.weights) for panel in found.get(name, [])] == heads


def test_text_stays_text_in_every_format(characters, tmp_path):
    explanation = characters.with_knowledge_base([("Rex", "owner", "<script>alert(1)</script>")]).explain(ODD)
    assert panels(explanation)["Relation attention"][0].tokens[-3:] == ["ألف", " ", "ليلة"]
    for name in ("why.html", "why.svg", "why.PNG"):
        explanation.save(tmp_path / name)
    spelled = ODD.replace("\x1b", "\\x1b")
    page = (tmp_path / "why.html").read_text("utf-8")
    assert not re.search("<script|<b>|\x1b", page) and spelled in html.unescape(page)
    assert spelled in "".join(ElementTree.parse(tmp_path / "why.svg").getroot().itertext())
    assert (tmp_path / "why.PNG").read_bytes().startswith(b"\x89PNG")


def test_a_long_question_wraps_inside_the_picture(characters, tmp_path):
    characters.explain("who directed Alien" + ", that long film" * 8).save(tmp_path / "why.svg")
    root = ElementTree.parse(tmp_path / "why.svg").getroot()
    _, _, width, height = map(float, root.get("viewBox").split())
    texts = [text for text in root.iter("{http://www.w3.org/2000/svg}text") if text.get("x")]
    assert len(texts) > 500 and all(float(text.get("x")) < width and float(text.get("y")) < height for text in texts)


def test_a_script_without_a_font_is_reported(monkeypatch, caplog):
    monkeypatch.setattr(fonts.font_manager, "findSystemFonts", list)
    fonts.families_for("Война")
    assert not caplog.text
    fonts.families_for("夜")
    assert "No installed font has 夜" in caplog.text


def test_the_command_writes_the_file(run, tmp_path):
    assert run("explain", QUESTION, "--model", "simplequestions", "--out", tmp_path / "why.html")[0] == 0
    assert "Ridley Scott" in (tmp_path / "why.html").read_text("utf-8")


@pytest.mark.parametrize(("name", "message"), [("why.pdf", "must end in"), ("gone/why.png", "cannot be written")])
def test_a_bad_output_is_refused(tmp_path, name, message):
    with pytest.raises(mlta.InputError, match=message):
        check_output(tmp_path / name)


def test_checking_the_output_loads_nothing_heavy():
    code = "import sys, mlta.explaining; assert not {'torch', 'matplotlib'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_instance_model_shows_its_examples_votes_and_matrices(tmp_path):
    examples = {"who directed <e>": "Directed by", "who made <e>": "Directed by", "what genre is <e>": "Genre"}
    processor = mlta.MatchPyramidProcessor(mlta.GloveTokenizer.from_words(["who", "directed", "made", "genre"]))
    processor.add_examples({"question": question, "relation": relation} for question, relation in examples.items())
    config = mlta.MatchPyramidConfig(embedding_size=8, relation_network=False, **processor.vocabulary_sizes())
    qa = mlta.KnowledgeBaseQAPipeline(mlta.MatchPyramidForRelationClassification(config), processor=processor)
    explanation = qa.explain("who directed Alien")
    (nearest,), (cosine, indicator) = (panels(explanation)[name] for name in ("Nearest examples", "Matching matrices"))
    assert {text.split(" → ")[0] for text, _ in nearest.items} >= examples.keys()
    assert sum(share for _, share in nearest.items) == pytest.approx(1)
    assert cosine.rows == ["who", "directed", "<e>"] and nearest.items[0][0].startswith(" ".join(cosine.columns))
    assert indicator.values.tolist() == [[row == column for column in cosine.columns] for row in cosine.rows]
    explanation.save(tmp_path / "why.svg")
    assert "indicator" in (tmp_path / "why.svg").read_text("utf-8") and "<table" in explanation._repr_html_()


def test_a_taught_example_is_shown(characters):
    qa = characters.with_knowledge_base(characters.knowledge_base)
    qa.teach([{"question": "who helmed Jaws", "relation": "Directed by"}])
    (taught,) = panels(qa.explain("who helmed Jaws"))["Taught examples"]
    assert taught.items == [("who helmed Jaws → Directed by", pytest.approx(1, abs=1e-3))]
