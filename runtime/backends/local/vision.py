"""Prompts with images on `hf:`. The model reads an image once, and each prompt goes on from there."""

import copy
import inspect
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from ....base.errors import UsageError
from ....compiler.model.media import Image
from .chat import Chat
from .engine import CannotRun
from .images import pixels
from .jobs import Scoring, Steps, Tokens, Writing, shared_length
from .loading import loading
from .network import Network
from .spellings import Search
from .template import Unaskable
from .writing import choose


class _Row:
    """What the model has read so far. `logprobs` are those of the next token."""

    def __init__(self, network: Network, tokens: Tokens, cache: Any, **inputs: Any) -> None:
        self._network, self._cache = network, cache
        self.feed(tokens, **inputs)

    def feed(self, tokens: Tokens, **inputs: Any) -> None:
        row = self._network.tensor([tokens])
        self.logprobs = self._network.logprobs(row, [len(tokens) - 1], self._cache, **inputs)

    @torch.inference_mode()
    def branch(self, tokens: Tokens) -> "_Row":
        return _Row(self._network, tokens, copy.deepcopy(self._cache))


class _Opening:
    """A prompt up to the end of its last image: as the template wrote it, and as the processor widened it."""

    def __init__(self, network: Network, written: Tokens, inputs: Any) -> None:
        widened = tuple(inputs.pop("input_ids")[0].tolist())
        tail = 1 if written == widened else shared_length(written[::-1], widened[::-1])
        # An image's one token may have become many of the same. They all belong to the opening.
        while 0 < tail < len(widened) and widened[-tail] == widened[-tail - 1]:
            tail -= 1
        self.written, self.tokens, self._network = written[:-tail], widened[:-tail], network
        if not tail or "cross_attention_mask" in inputs:
            raise Unaskable("`hf:` cannot give an image to a model of this architecture")
        self._inputs = {
            name: value[:, :-tail] if getattr(value, "shape", None) == (1, len(widened)) else value
            for name, value in inputs.to(network.device, network.dtype).items()
        }

    @cached_property
    def row(self) -> _Row:
        cache = transformers.DynamicCache(config=self._network.model.config)
        return _Row(self._network, self.tokens, cache, **self._inputs)


class Vision:
    """The `Eyes` of `hf:`."""

    sets_at_once = 1

    def __init__(self, network: Network, chat: Chat, folder: Path, trust_remote_code: bool) -> None:
        self._network, self._chat = network, chat
        self._folder, self._trusted = folder, trust_remote_code
        self._images: Sequence[Image] = ()
        self._openings: list[_Opening] = []

    def widened(self, text: str, prompt: Tokens, images: Sequence[Image]) -> Tokens:
        """The prompt with a token for each part of its images. Raises Unaskable."""
        self._network.expect_long_work()
        if images != self._images:
            self._images, self._openings = images, []
        opening = next((one for one in self._openings if prompt[: len(one.written)] == one.written), None)
        if opening is None:
            self._openings.append(opening := self._open(text, prompt))
        return opening.tokens + prompt[len(opening.written) :]

    def score(self, jobs: Sequence[Scoring]) -> Steps[list[float]]:
        for index, job in enumerate(jobs):
            yield [(index, _scores(self._read(job.prompt), job))]

    def write(self, jobs: Sequence[Writing]) -> Steps[Tokens]:
        prompt, start = (), None
        for index, job in enumerate(jobs):
            if start is None or job.prompt != prompt:
                prompt, start = job.prompt, self._read(job.prompt)
            row, dice = start, np.random.default_rng(job.seed)
            written = tuple(choose(row.logprobs, [(0, job, dice)]))
            while not self._chat.ended(written) and len(written) < job.max_tokens:
                if row is start:
                    row = start.branch(written)
                else:
                    row.feed(written[-1:])
                written += tuple(choose(row.logprobs, [(0, job, dice)]))
            yield [(index, written)]

    def _read(self, prompt: Tokens) -> _Row:
        """Some models keep the positions of the last image that they saw, so only that one's row is good."""
        opening = next(one for one in self._openings if prompt[: len(one.tokens)] == one.tokens)
        for other in self._openings:
            if other is not opening:
                vars(other).pop("row", None)
        return opening.row.branch(prompt[len(opening.tokens) :])

    def _open(self, text: str, prompt: Tokens) -> _Opening:
        if tuple(self._chat.tokenizer.encode(text, add_special_tokens=False, verbose=False)) != prompt:
            raise Unaskable(
                "a prompt with an image cannot hold the name of one of the model's control tokens"
            )
        processor, images = self._processor, [list(map(pixels, self._images))]
        try:
            inputs = processor(text=[text], images=images, add_special_tokens=False, return_tensors="pt")
        except ValueError as error:
            raise Unaskable(f"the model's processor rejects the image: {error}") from None
        if "pixel_values" not in inputs:
            raise Unaskable("the model's processor leaves out the image")
        return _Opening(self._network, prompt, inputs)

    @cached_property
    def _processor(self) -> Any:
        if "pixel_values" not in inspect.signature(self._network.model.forward).parameters:
            raise CannotRun("`hf:` has loaded this model without its part for images", "Use `vllm:`.")
        try:
            with loading("its processor of images"):
                return transformers.AutoProcessor.from_pretrained(
                    self._folder, trust_remote_code=self._trusted
                )
        except UsageError as error:
            raise CannotRun(error.message, "Most models need `pip install torchvision` for images.") from None


def _scores(row: _Row, job: Scoring) -> list[float]:
    """`row` has read the prompt."""
    search = Search(job)
    rows: dict[Tokens, _Row] = {(): row}
    while stems := search.wanted():
        for stem in stems:
            if stem:
                rows[stem] = rows[stem[:-1]].branch(stem[-1:])
            search.record(stem, rows[stem].logprobs[0, search.next_tokens(stem)].tolist())
    return search.result()
