"""Each family of networks gives the vectors that its own documented use gives."""

import json
import shutil
import string
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from torch.nn.functional import normalize

import zsl_nb as zsl
from zsl_nb.encoders.class_embeddings import embed_as_recorded, embed_classes
from zsl_nb.encoders.feature_cache import cached_features
from zsl_nb.encoders.image_encoders import recorded_encoder
from zsl_nb.encoders.pretrained import find_pretrained
from zsl_nb.encoders.text_encoders import sentence_vectors
from zsl_nb.files.class_tables import Described

ROOT = Path(__file__).parents[2]
FILES = sorted((ROOT / "data" / "example" / "new").iterdir())[:3]
TEXTS = ["a zebra", "A red tulip in a field", "an owl", "a zebra", "a horse"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VISION = SMALL | {"image_size": 32, "patch_size": 8}
STAGES = {"hidden_sizes": [8, 8, 8, 16], "depths": [1] * 4, "num_attention_heads": [1] * 4, "sr_ratios": [1] * 4}
PREPARE = tf.ViTImageProcessorPil(size={"height": 32, "width": 32})


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    (tmp_path / "settings.ini").write_text("[zsl_nb]\ndata = cache\ndevice = cpu\n")
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def pixels():
    return PREPARE([Image.open(file).convert("RGB") for file in FILES], return_tensors="pt")["pixel_values"]


def letters(**options):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ":", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    return tf.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}, **options)


def bert():
    return tf.BertModel(tf.BertConfig(vocab_size=60, **SMALL)).eval()


def siglip():
    text = SMALL | {"vocab_size": 60, "max_position_embeddings": 32}
    return tf.SiglipModel(tf.SiglipConfig(text_config=text, vision_config=VISION)).eval()


def without_usage(record):
    return {key: value for key, value in record.items() if key != "usage"}


@pytest.mark.parametrize(
    "config",
    [
        *(kind(**VISION) for kind in (tf.ViTConfig, tf.DeiTConfig, tf.ViTMSNConfig, tf.IJepaConfig)),
        *(kind(image_size=32, **STAGES) for kind in (tf.SegformerConfig, tf.PvtV2Config)),
        tf.SegformerConfig(reshape_last_stage=False, **STAGES),
        tf.PvtConfig(image_size=32, sequence_reduction_ratios=[1] * 4, **STAGES),
    ],
    ids=lambda config: config.model_type,
)
def test_features_are_what_the_familys_classifier_reads(config):
    kind = type(config).__name__.replace("Config", "ForImageClassification")
    network = getattr(tf, kind)(config).eval()
    saved("net", network, PREPARE)
    network.classifier = torch.nn.Identity()
    assert np.allclose(zsl.ImageEncoder("net", "float32")(FILES), network(pixels()).logits, atol=1e-4)


def test_vit_mae_sees_every_patch_and_draws_no_random_numbers():
    network = tf.ViTMAEModel(tf.ViTMAEConfig(**VISION)).eval()
    encoder = zsl.ImageEncoder(saved("net", network, PREPARE), "float32")
    encoder(FILES[:1])
    before, features = torch.get_rng_state(), encoder(FILES)
    assert torch.equal(before, torch.get_rng_state())
    network.config.mask_ratio = 0.0
    assert np.allclose(features, network(pixels()).last_hidden_state[:, 0], atol=1e-4)


def test_a_family_with_no_known_pooling_is_refused():
    saved("net", tf.PoolFormerModel(tf.PoolFormerConfig(hidden_sizes=[8] * 4, depths=[1] * 4)), PREPARE)
    with pytest.raises(ValueError, match="not known how .* 'poolformer'"):
        zsl.ImageEncoder("net")(FILES)


def test_features_of_another_pooling_are_not_mixed_in():
    encoder = zsl.ImageEncoder(saved("net", tf.IJepaModel(tf.IJepaConfig(**VISION)), PREPARE), "float32")
    earlier_cache = Path("cache/features") / f"{encoder.record['fingerprint']}-float32.sqlite"
    cached_features(FILES, lambda some: np.zeros((len(some), 16)), earlier_cache, 8)
    assert encoder(FILES).any(axis=1).all()
    with pytest.raises(ValueError, match="mean pooling.*Fit the model again"):
        recorded_encoder(without_usage(encoder.record))


def test_shards_load_and_are_fingerprinted_and_never_unpickled():
    network = tf.Dinov2Model(tf.Dinov2Config(**VISION))
    saved("whole", network, PREPARE)
    network.save_pretrained(saved("shards", PREPARE), max_shard_size="8KB")
    first, *_, last = sorted(Path("shards").glob("*.safetensors"))
    assert np.array_equal(zsl.ImageEncoder("shards")(FILES), zsl.ImageEncoder("whole")(FILES))
    before = find_pretrained("shards").fingerprint
    shutil.copy(first, last)
    assert find_pretrained("shards").fingerprint != before
    index = Path("shards/model.safetensors.index.json")
    index.write_text(index.read_text().replace(last.name, "weights.bin"))
    with pytest.raises(ValueError, match="weights.bin.*not a safetensors"):
        find_pretrained("shards")


def test_the_fingerprint_is_that_of_release_0_2_0():
    Path("net").mkdir()
    for name in ("config.json", "model.safetensors", "vocab.txt", "config_sentence_transformers.json", "README.md"):
        Path("net", name).write_text("{}")
    assert find_pretrained("net").fingerprint == "5b45b0bf82ed563c8506d62fd033322a"


@pytest.mark.parametrize(
    ("folder", "file", "content", "prompt"),
    [
        ("plain", "README.md", "", ""),
        ("multilingual-e5-base", "README.md", "", "query: "),
        ("copy", "README.md", 'Each input text should start with "query: " or', "query: "),
        (
            "own",
            "config_sentence_transformers.json",
            {"prompts": {"a": "topic: "}, "default_prompt_name": "a"},
            "topic: ",
        ),
    ],
)
def test_batches_give_each_text_its_own_vector_after_the_prompt(folder, file, content, prompt):
    network, tokenize = bert(), letters()
    Path(saved(folder, network, tokenize), file).write_text(
        content if isinstance(content, str) else json.dumps(content)
    )
    alone = [network(**tokenize(prompt + text, return_tensors="pt")).last_hidden_state.mean(1) for text in TEXTS]
    others = [f"{first} {last * 5}" for first in string.ascii_lowercase for last in "abcde"]
    for texts in (TEXTS, TEXTS + others):
        assert np.allclose(sentence_vectors(texts, find_pretrained(folder))[:5], normalize(torch.cat(alone)), atol=1e-6)


def test_siglip_text_is_padded():
    network, tokenize = siglip(), letters(model_input_names=["input_ids"], model_max_length=32)
    vectors = sentence_vectors(TEXTS, find_pretrained(saved("net", network, tokenize)))
    right = network.get_text_features(**tokenize(TEXTS, padding="max_length", return_tensors="pt")).pooler_output
    assert np.allclose(vectors, normalize(right), atol=1e-6)


def test_an_earlier_record_is_refused_only_where_vectors_differ():
    saved("siglip-copy", siglip(), letters(model_input_names=["input_ids"]), PREPARE)
    for folder in ("siglip-copy", saved("e5-small", bert(), letters()), saved("plain", bert(), letters())):
        embeddings, record = embed_classes(Described(["owl", "zebra"]), find_pretrained(folder))
        assert np.allclose(embed_as_recorded(Described(["owl"]), record), embeddings.loc[["owl"]], atol=1e-6)
        record["text"] = without_usage(record["text"])
        if folder == "plain":
            assert len(embed_as_recorded(Described(["owl"]), record)) == 1
        else:
            with pytest.raises(ValueError, match="cannot be mixed"):
                embed_as_recorded(Described(["owl"]), record)
    assert recorded_encoder(without_usage(zsl.ImageEncoder("siglip-copy").record))(FILES).shape == (3, 16)


@pytest.mark.realdata
def test_real_siglip_agrees_with_its_model_card():
    source, names = find_pretrained("siglip"), ["oxeye daisy", "grape hyacinth"]
    files = [min((ROOT.parent / "shared" / "flower_images" / name).iterdir()) for name in names]
    texts = [f"a photo of a {name}." for name in names]
    inputs = tf.AutoProcessor.from_pretrained(source.folder)(
        text=texts, images=[Image.open(file) for file in files], padding="max_length", return_tensors="pt"
    )
    right = tf.AutoModel.from_pretrained(source.folder)(**inputs)
    images = normalize(torch.tensor(zsl.ImageEncoder("siglip", "float32")(files))).numpy()
    classes = sentence_vectors(texts, source)
    assert np.allclose(classes, right.text_embeds, atol=1e-4) and np.allclose(images, right.image_embeds, atol=1e-4)
    assert (images @ classes.T).argmax(1).tolist() == [0, 1]


@pytest.mark.realdata
def test_real_e5_agrees_with_its_model_card():
    source = find_pretrained("intfloat/e5-small-v2")
    tokenize = tf.AutoTokenizer.from_pretrained(source.folder)
    tokens = tokenize([f"query: {text}" for text in TEXTS], padding=True, return_tensors="pt")
    states = tf.AutoModel.from_pretrained(source.folder)(**tokens).last_hidden_state
    right = normalize((states * tokens["attention_mask"][..., None]).sum(1))
    assert np.allclose(sentence_vectors(TEXTS, source), right, atol=1e-5)
