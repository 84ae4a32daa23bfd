import anthropic
import openai
import pytest

from evalfleet.pipeline.simulator import Simulator

SDKS = {"chat": openai, "responses": openai, "messages": anthropic}


class Client:
    """One protocol through its SDK's typed call, with every reply validated against the SDK's types."""

    def __init__(self, api, simulator):
        self.api, self.sdk = api, SDKS[api]
        provider = "Anthropic" if api == "messages" else "OpenAI"
        self.client = getattr(self.sdk, provider)(
            base_url=simulator.environment[f"{provider.upper()}_BASE_URL"],
            api_key="dummy",
            max_retries=0,
            _strict_response_validation=True,
        )

    def raw(self, question="Hello", *, model="m", system="Be kind.", schema=None, cap=1000, **options):
        user = [{"role": "user", "content": question}]
        strict = {"name": "verdict", "schema": schema, "strict": True}
        if self.api == "chat":
            resource = self.client.chat.completions
            options |= {
                "messages": [{"role": "system", "content": system}, *user],
                "max_completion_tokens": cap,
            }
            structured = {"response_format": {"type": "json_schema", "json_schema": strict}}
        elif self.api == "responses":
            resource = self.client.responses
            options |= {"instructions": system, "input": user, "max_output_tokens": cap}
            structured = {"text": {"format": {"type": "json_schema", **strict}}}
        else:
            resource = self.client.messages
            options |= {"system": system, "messages": user, "max_tokens": cap}
            structured = {"output_config": {"format": {"type": "json_schema", "schema": schema}}}
        return resource.with_raw_response.create(model=model, **options, **(structured if schema else {}))

    def reply(self, *args, **options):
        return self.raw(*args, **options).parse()

    def text(self, *args, **options):
        reply = self.reply(*args, **options)
        if self.api == "chat":
            return reply.choices[0].message.content
        if self.api == "responses":
            return reply.output_text
        return "".join(block.text for block in reply.content if block.type == "text")

    def error(self, *args, **options):
        with pytest.raises(self.sdk.APIStatusError) as caught:
            self.raw(*args, **options)
        assert caught.value.response.headers["x-evalfleet-simulated"] == "1"
        return caught.value


@pytest.fixture
def sim():
    with Simulator(record=True) as simulator:
        yield simulator


def client_fixture(*apis):
    @pytest.fixture(params=apis)
    def fixture(request, sim):
        made = Client(request.param, sim)
        with made.client:
            yield made

    return fixture


client = client_fixture(*SDKS)
chat = client_fixture("chat")
responses = client_fixture("responses")
messages = client_fixture("messages")
