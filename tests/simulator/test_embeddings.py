import openai
import pytest


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_texts_spelled_alike_are_close(sim, options):
    with openai.OpenAI(base_url=sim.environment["OPENAI_BASE_URL"], api_key="dummy") as client:
        texts = ["返品は30日以内です", "返品は30日以内です。", "Shipping is free"]
        reply = client.embeddings.create(model="m", input=texts, dimensions=64, **options)
    first = reply.data[0].embedding
    same, near, far = (sum(a * b for a, b in zip(first, item.embedding, strict=True)) for item in reply.data)
    assert (len(first), same) == (64, pytest.approx(1))
    assert near > 0.8 > 0.5 > far
    assert reply.usage.total_tokens == sim.ledger["m"]["tokens"] > 0


@pytest.mark.parametrize("texts", [[], ["a", ""], "x" * 40_000], ids=["none", "empty", "long"])
def test_inputs_that_the_provider_rejects(chat, texts):
    with pytest.raises(openai.BadRequestError, match="input"):
        chat.client.embeddings.create(model="m", input=texts)
