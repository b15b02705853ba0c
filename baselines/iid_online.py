"""iid-online: fine-tuning on the same samples in random order, so with nothing to forget."""

from .finetune import Finetune


class IidOnline(Finetune):
    shuffles_stream = True
