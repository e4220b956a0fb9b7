package selftest_test

import _ "github.com/rltrain/rltrain/engine/internal/learn/algorithms"
