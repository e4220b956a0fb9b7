# The game 2048. The moves are left, up, right and down, and one that would change nothing is not allowed.
action_space = Discrete(4)

def slide_left(board):
    moved, score = zeros((4, 4)), 0
    for i, row in enumerate(board):
        filled, last = 0, 0
        for tile in row:
            if tile > 0 and tile == last:
                moved[i, filled - 1] = 2 * tile
                score, last = score + 2 * tile, 0
            elif tile > 0:
                moved[i, filled] = tile
                filled, last = filled + 1, tile
    return moved, score

def add_tile(s):
    cell = choice(s.board.flatten() == 0)
    s.board[cell // 4, cell % 4] = 4 if bernoulli(0.1) else 2

def reset(s):
    s.board = zeros((4, 4))
    add_tile(s)
    add_tile(s)

def mask(s):
    boards = [rot90(s.board, turns) for turns in range(4)]
    return [any(slide_left(board)[0] != board) for board in boards]

def step(s, action):
    moved, score = slide_left(rot90(s.board, action))
    s.board = rot90(moved, -action)
    add_tile(s)
    report("largest", s.board.max())
    return score, not any(mask(s))

def observe(s):
    return log2(maximum(s.board, 1)).flatten() / 11
