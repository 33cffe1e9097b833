"""A provider in a package of its own. After `pip install .`, try `audit exec quickstart -m constant:Yes`."""

from auditlang.api import Backend, Profile, Reply, Target


class Constant(Backend):
    batch_size = 100
    concurrency = 1

    def __init__(self, profile: Profile):
        # The profile and this package's version are part of every request's identity already.
        self.target = Target(profile.name, identity={}, reads=("sampled",), samples=1)
        self.text = profile.model

    async def answer(self, requests):
        for request in requests:
            yield Reply(request.id, text=self.text)
