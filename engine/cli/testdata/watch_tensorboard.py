"""Watches a folder with one of TensorBoard's two loaders: watch_tensorboard.py python|rust FOLDER.

For each line of input it prints the curves that TensorBoard would show now, as {"FOLDER TAG": [[step, value], ...]}.
"""

import json
import sys

from tensorboard import context  # type: ignore[import-untyped]
from tensorboard.backend.event_processing import (  # type: ignore[import-untyped]
    data_provider,
    plugin_event_multiplexer,
)
from tensorboard.data import server_ingester  # type: ignore[import-untyped]
from tensorboard.util import grpc_util  # type: ignore[import-untyped]

POINTS = 1000  # of a curve, which both loaders keep without sampling


def main(loader: str, folder: str) -> None:
    multiplexer = plugin_event_multiplexer.EventMultiplexer(tensor_size_guidance={"scalars": POINTS})
    provider = data_provider.MultiplexerDataProvider(multiplexer, folder)
    if loader == "rust":
        ingester = server_ingester.SubprocessServerDataIngester(
            server_ingester.get_server_binary(),
            folder,
            reload_interval=1,
            channel_creds_type=grpc_util.ChannelCredsType.LOCAL,
        )
        ingester.start()
        provider = ingester.data_provider
    for _ in sys.stdin:
        if loader == "python":
            multiplexer.AddRunsFromDirectory(folder).Reload()
        runs = provider.read_scalars(
            context.RequestContext(), experiment_id="", plugin_name="scalars", downsample=POINTS
        )
        curves = {
            f"{run} {tag}": [[point.step, point.value] for point in points]
            for run, tags in runs.items()
            for tag, points in tags.items()
        }
        print(json.dumps(curves), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
