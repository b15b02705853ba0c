"""The same replay in Avalanche, in its online mode and with its logging off."""

import torch
from avalanche.benchmarks import benchmark_from_datasets
from avalanche.benchmarks.scenarios.online import split_online_stream
from avalanche.benchmarks.utils import _make_taskaware_tensor_classification_dataset as as_dataset
from avalanche.training import Naive
from avalanche.training.plugins import EvaluationPlugin, ReplayPlugin
from avalanche.training.storage_policy import ReservoirSamplingBuffer
from torch import Tensor

from benchmarks.eager import REPLAY_BATCH, plain_network
from oddl.streams import Stream
from oddl.training.runs import Run


class AvalancheReplay:
    def __init__(self, run: Run, stream: Stream) -> None:
        net, memory = plain_network(run, stream), run.learner.memory
        self.batch_size = stream.batch_size
        replay = ReplayPlugin(
            memory, self.batch_size, REPLAY_BATCH, storage_policy=ReservoirSamplingBuffer(memory)
        )
        self.strategy = Naive(
            model=net,
            optimizer=torch.optim.SGD(net.parameters(), run.learner.lr),
            criterion=torch.nn.CrossEntropyLoss(),
            train_mb_size=self.batch_size,
            plugins=[replay],
            evaluator=EvaluationPlugin(loggers=[]),
        )

    def learn(self, batches: list[tuple[Tensor, Tensor]]) -> None:
        x, y = (torch.cat(column) for column in zip(*batches, strict=True))
        stream = benchmark_from_datasets(train=[as_dataset(x, y)]).train_stream
        self.strategy.train(split_online_stream(stream, self.batch_size, shuffle=False))
