"""game2048.star as a Gymnasium class."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Info = dict[str, Any]


def slide_left(board: Array) -> tuple[Array, float]:
    moved, score = np.zeros((4, 4)), 0.0
    for i, row in enumerate(board):
        tiles, merged = list(row[row > 0]), []
        while tiles:
            tile = tiles.pop(0)
            if tiles and tiles[0] == tile:
                tile += tiles.pop(0)
                score += tile
            merged.append(tile)
        moved[i, : len(merged)] = merged
    return moved, score


class Game2048(gymnasium.Env[Array, int]):
    def __init__(self) -> None:
        self.action_space = gymnasium.spaces.Discrete(4)
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (16,))

    def add_tile(self) -> None:
        cell = self.np_random.choice(np.flatnonzero(self.board == 0))
        self.board.flat[cell] = 4 if self.np_random.random() < 0.1 else 2

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=seed)
        self.board: Array = np.zeros((4, 4))
        self.add_tile()
        self.add_tile()
        return self.observe(), {}

    def action_masks(self) -> Array:
        boards = [np.rot90(self.board, turns) for turns in range(4)]
        return np.array([np.any(slide_left(board)[0] != board) for board in boards])

    def step(self, action: int) -> tuple[Array, float, bool, bool, Info]:
        moved, score = slide_left(np.rot90(self.board, action))
        self.board = np.rot90(moved, -action)
        self.add_tile()
        return self.observe(), score, not self.action_masks().any(), False, {"largest": self.board.max()}

    def observe(self) -> Array:
        return np.array(np.log2(np.maximum(self.board, 1)).flatten() / 11, np.float32)


gymnasium.register("Game2048-v0", entry_point="game2048:Game2048")
