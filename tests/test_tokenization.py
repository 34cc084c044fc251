import pytest
from transformers import AutoTokenizer

import mlta
from mlta.tokenization.relation_text import level_tokens, relation_phrase
from mlta.tokenization.word_overlap import Wording


def test_the_table_look_up_equals_the_tokenizer_in_any_script(tmp_path):
    mlta.CharacterTokenizer.from_texts(["who wrote 夜の海 <pad>", "кто автор"], min_count=1).save_pretrained(tmp_path)
    tokenizer = mlta.CharacterTokenizer.from_pretrained(tmp_path)
    texts = ["Who 夜の海?", "КТО <pad>", "é"]
    for ids, expected in zip(tokenizer.to_array(texts), tokenizer(texts)["input_ids"], strict=True):
        assert ids[ids >= 0].tolist() == expected
    assert tokenizer.decode(tokenizer("Кто 夜の海")["input_ids"]) == "кто 夜の海"


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("birthPlace", "birth place"),
        ("BIRTH_PLACE", "birth place"),
        ("HTTPPort", "http port"),
        ("CPUs", "cpus"),
        ("/people/person/place_of_birth", "person place of birth"),
        ("/film/actor/film./film/performance/character", "actor film character"),
        ("___", "___"),
    ],
)
def test_relations_are_read_as_words(name, phrase):
    assert relation_phrase(name) == phrase


def test_the_three_levels_are_the_papers():
    name = "/people/person/place_of_birth"
    assert level_tokens(name, "relation") == [name]
    assert level_tokens(name, "word") == ["/", "people", "/", "person", "/", "place", "_", "of", "_", "birth"]
    assert level_tokens(name, "character") == list(name)


def test_dictionaries_keep_the_most_frequent_tokens_up_to_the_papers_sizes():
    relations = [f"/a/b/w{index}" for index in range(9000)] + ["/a/b/w8999"]
    vocabularies = dict(mlta.MltaProcessor.from_data(["q"], relations).vocabularies)
    assert [len(vocabularies[level]) - 1 for level in ("relation", "word")] == [8000, 5000]
    assert vocabularies["relation"][1] == "/a/b/w8999"


@pytest.mark.parametrize(
    ("relation", "share"),
    [("DOB", 1), ("mfr", 0), ("temp_max", 0.5), ("ownedBy", 1), ("wght", 1), ("birthdate", 0), ("colour", 0)],
)
def test_abbreviated_relations_overlap_the_question(relation, share):
    assert Wording("date of birth, weight, temperature", "and owner").overlap(relation, False) == share


def test_word_order_gives_the_direction_of_a_relation_that_ends_in_a_preposition():
    forwards, backwards = Wording("what does", "feed into?"), Wording("what feeds into the", "")
    assert [forwards.overlap("feedsInto", inverse) for inverse in (False, True)] == [1, -1]
    assert [backwards.overlap("feedsInto", inverse) for inverse in (False, True)] == [-1, 1]


def test_the_shipped_tokenizer_keeps_every_character():
    tokenizer = AutoTokenizer.from_pretrained(mlta.checkpoint("simplequestions"))
    assert tokenizer.tokenize("Who☃") == ["w", "h", "o", "<unk>"]
