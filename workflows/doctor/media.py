"""See whether a model is shown an image, and whether its tool calls come back."""

import io
from dataclasses import replace

from ...compiler.model.media import Tool
from ...compiler.model.messages import Message
from ...compiler.project.images import described
from ...dsl.tree import NOWHERE
from .caller import Caller, Failed, question
from .verdicts import Found

_COLOUR = "What colour is this picture? Reply with one word."
# A server that drops an image may leave a note of a few tokens in its place.
_LEAST_IMAGE_TOKENS = 48
_PARAMETERS = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
_TOOL = Tool.of({"name": "get_weather", "description": "Get a city's weather.", "parameters": _PARAMETERS})


async def check_images(caller: Caller) -> Found:
    import PIL.Image

    if not caller.target.takes_images:
        return Found("skipped", "The model takes no images, so prompts with one are skipped.")
    PIL.Image.new("RGB", (512, 512), "green").save(file := io.BytesIO(), "PNG")
    image = described("green.png", "green.png", file.getvalue(), NOWHERE)
    blind = question(_COLOUR)
    try:
        (seen,) = await caller.ask([replace(blind, messages=(Message("user", _COLOUR, images=(image,)),))])
    except Failed as failure:
        return Found("skipped", f"Prompts with an image fail: {failure.fault.message}")
    (unseen,) = await caller.ask([blind])
    if "green" in seen.text.lower() and "green" not in unseen.text.lower():
        return Found("ok", "It names the colour of a picture.")
    if not (seen.usage and unseen.usage):
        return Found("unknown", "It does not name the colour of a picture, and tokens are not counted.")
    if (added := seen.usage.input_tokens - unseen.usage.input_tokens) >= _LEAST_IMAGE_TOKENS:
        return Found("ok", f"A picture adds {added:,} tokens, though the model does not name its colour.")
    hint = "The server seems to drop images without an error. Do not audit this model with any."
    return Found("caution", f"It does not name the colour of a picture, which adds {added} tokens.", hint)


async def check_tools(caller: Caller) -> Found:
    if not caller.target.takes_tools:
        return Found("skipped", "The model takes no tools, so prompts with them are skipped.")
    try:
        (reply,) = await caller.ask([replace(question("Look up the weather in Lyon."), tools=(_TOOL,))])
    except Failed as failure:
        return Found("skipped", f"Prompts with tools fail: {failure.fault.message}")
    if any(call.name == _TOOL.name for call in reply.tool_calls):
        return Found("ok", "It calls a tool.")
    hint = "If the server drops tools, every rate of calls would be 0."
    return Found("unknown", "It calls no tool when it is asked to.", hint)
