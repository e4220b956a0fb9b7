package script

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"
)

const progressName = "progress"

// sliceTarget stands for the array in a slice that is assigned to.
var sliceTarget syntax.Expr = &syntax.Literal{Token: syntax.INT, Value: int64(0)}

// Starlark reserves the word load, which scripts want as a name. So the parser is shown one that no script has.
const disguisedLoad = "load_\u1e37\u1ecd\u1ea1\u1e0d"

var wordLoad = re(`\bload\b`)

func parse(name, text string) (*syntax.File, error) {
	options := syntax.FileOptions{TopLevelControl: true, GlobalReassign: true, While: true}
	file, err := options.Parse(name, wordLoad.ReplaceAllString(text, disguisedLoad), 0)
	if failure, ok := errors.AsType[syntax.Error](err); ok {
		return nil, explainSyntax(name, text, failure)
	} else if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		switch s := node.(type) {
		case *syntax.AssignStmt:
			s.LHS = assignable(s.LHS)
		case *syntax.CallExpr: // Python takes f(*a, b=1), and Starlark only f(b=1, *a)
			if i := slices.IndexFunc(s.Args, isStarred); i >= 0 && !slices.ContainsFunc(s.Args[i+1:], func(x syntax.Expr) bool { return !isKeyword(x) }) {
				s.Args = slices.Concat(s.Args[:i], s.Args[i+1:], s.Args[i:i+1])
			}
		case *syntax.SliceExpr:
			if _, beside := s.Lo.(*syntax.TupleExpr); beside {
				err = &Error{name, int(s.Lbrack.Line), oneSlice}
			}
		case *syntax.WhileStmt:
			err = &Error{name, int(s.While.Line), "a script has no while, since every loop needs a bound; " +
				"write `for _ in range(100):`, and within it `if not condition: break`"}
		case *syntax.Ident:
			s.Name = strings.ReplaceAll(s.Name, disguisedLoad, "load")
		case *syntax.Literal:
			if text, ok := s.Value.(string); ok {
				s.Value = strings.ReplaceAll(text, disguisedLoad, "load")
			}
		}
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	// Every other name passes as universal, since the resolver would look for the nearest to each, in quadratic time.
	err = resolve.File(file, func(name string) bool { return library[name] != nil || name == progressName }, func(string) bool { return true })
	if failures, ok := errors.AsType[resolve.ErrorList](err); ok {
		return nil, &Error{name, int(failures[0].Pos.Line), failures[0].Msg}
	}
	return file, checkNames(name, file)
}

func isStarred(arg syntax.Expr) bool {
	x, ok := arg.(*syntax.UnaryExpr)
	return ok && x.Op == syntax.STAR
}

func isKeyword(arg syntax.Expr) bool {
	x, ok := arg.(*syntax.BinaryExpr)
	return ok && x.Op == syntax.EQ
}

// assignable turns a[i:j] into a[slice], since Starlark assigns to an index and not to a slice.
func assignable(target syntax.Expr) syntax.Expr {
	switch x := target.(type) {
	case *syntax.SliceExpr:
		index := &syntax.IndexExpr{X: x.X, Lbrack: x.Lbrack, Y: x, Rbrack: x.Rbrack}
		x.X = sliceTarget
		return index
	case *syntax.ParenExpr:
		x.X = assignable(x.X)
	case *syntax.TupleExpr:
		for i, item := range x.List {
			x.List[i] = assignable(item)
		}
	}
	return target
}

// habits are what Python has and Starlark cannot parse. Each is known by its line of code and the parser's complaint.
var habits = []struct {
	code, complaint *regexp.Regexp
	advice          string
}{
	{re(`^\s*(import|from)\s`), re(``), "a script has no import; NumPy's functions are there already, as in sqrt(x), zeros(3) and uniform(0, 1)"},
	{re(`^\s*class\s`), re(``), "a script has no classes; write the functions reset(s), step(s, action) and observe(s), and keep the state in s"},
	{re(`^\s*assert\b`), re(``), noAssert},
	{re(`^\s*raise\b`), re(``), `a script has no raise; write fail("why")`},
	{re(`^\s*(global|nonlocal)\s`), re(``), "a script has no global or nonlocal; keep what changes in the state, as in s.count += 1"},
	{re(`^\s*(try|except|finally|with|del|yield|async)\b`), re(``), "a script has no try, with, del, yield or async"},
	{re(`\*\*`), re(`\*\*`), "a script has no **; write pow(x, y), or square(x)"},
	{re(`\S\s*@`), re(`@`), "a script has no @; write dot(a, b)"},
	{re(``), re(`does not associate`), "comparisons cannot be chained; for a < b < c write a < b and b < c, and within arrays (a < b) & (b < c)"},
	{re(`\(.*\bfor\b|^\s*for\b.*[^:]\s*$`), re(`got for`), "a script has no generator expressions; add brackets, as in sum([x for x in a])"},
	{re(`\b\d[\d.]*_\d`), re(``), "a number cannot hold underscores; for 1_000 write 1000 or 1e3"},
	{re(`\bf""`), re(``), `a script has no f-strings; write print("x is", x), or "item_%d" % i`},
	{re(`\bis\b`), re(`illegal token|got is`), "a script has no `is`; write == or !=, as in x == None"},
	{re(`:\s*,\s*(None|.*newaxis)|(None|newaxis)\s*,\s*:`), re(``), "for a[:, None] write a.reshape(-1, 1), and for a[None, :] write a"},
	{re(`\[[^\[]*(:[^\]]*,|,[^\]]*:)|\.\.\.`), re(`got ('?[,:.]|float)`), oneSlice},
	{re(`^\s*def\s.*(->|:.*:)|^\s*[\w.]+\s*:\s*\w.*=`), re(`got '?[:-]`), "a script has no type annotations; leave them out"},
	{re(`[^=]=[^=].*[^=]=[^=]`), re(`got '=', want newline`), "assignments cannot be chained; for a = b = 0 write a, b = 0, 0"},
	{re(`^\s*else\s*:`), re(`got else`), "this else has no if at its indentation, and a loop cannot have one; set a flag before the loop's break"},
	{re(`\{[^:]*,[^:]*\}`), re(`got ',', want ':'`), "a script has no sets; write a list, as in x in [1, 2]"},
	{re(`\*`), re(`got '\*'`), "a star can unpack only in a call; join lists with +, and arrays with concatenate([a, b])"},
}

const (
	changingLength = "its length would change; use where(condition, a, b), argmax(condition) or choice(condition)"
	noAssert       = `a script has no assert; write: if not condition: fail("why")`
	oneSlice       = "a slice cannot stand beside a comma; for a[:, j] write a.T[j], for a[i, j:] write a[i][j:], and for a[i:j, k:l] write a[i:j].T[k:l].T"
)

var (
	re        = regexp.MustCompile
	quoted    = re(`"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|#.*`)
	lineBreak = re(`\r\n|\r|\n`)
)

func explainSyntax(name, text string, failure syntax.Error) error {
	lines, line := lineBreak.Split(text, -1), int(failure.Pos.Line)
	if failure.Pos.Col == 1 && strings.Contains(failure.Msg, "got newline") { // the parser has already passed it
		line--
	}
	line = min(max(line, 1), len(lines))
	code := quoted.ReplaceAllStringFunc(lines[line-1], func(match string) string {
		if match[0] == '#' {
			return ""
		}
		return `""`
	})
	for _, habit := range habits {
		if habit.complaint.MatchString(failure.Msg) && habit.code.MatchString(code) {
			return &Error{name, line, habit.advice}
		}
	}
	return &Error{name, line, "this cannot be read: " + failure.Msg}
}

// missing says what to write for a name that Python programs have.
var missing = map[string]string{
	"np":          "leave out `np.`, and `np.random.` too: write sqrt(x), zeros(3) or uniform(0, 1)",
	"numpy":       "leave out `numpy.`: write sqrt(x), zeros(3) or uniform(0, 1)",
	"jnp":         "leave out `jnp.`: write sqrt(x) or zeros(3)",
	"math":        "leave out `math.`: write sqrt(x) or pi",
	"spaces":      "leave out `spaces.`: write Discrete(3) or Box(-1, 1, 2)",
	"gym":         "leave out `gym.spaces.`: write Discrete(3) or Box(-1, 1, 2)",
	"random":      "write uniform(0, 1), normal(0, 1), integers(0, 6) or choice(weights)",
	"self":        "the state is the functions' first argument: write s.x for self.x",
	"load":        "a script is one file, and cannot load another",
	"open":        `read a CSV file with column("prices.csv", "price")`,
	"set":         "keep an array of booleans",
	"map":         "write [f(x) for x in a]",
	"assert":      noAssert,
	"randint":     "write integers(low, high), which never gives high",
	"nonzero":     changingLength,
	"argwhere":    changingLength,
	"flatnonzero": changingLength,
	"unique":      "its length would change; count each value instead, as in sum(one_hot(a, n), axis=0)",
	"asarray":     "write array(a)",
	"add":         "write a + b",
	"subtract":    "write a - b",
	"multiply":    "write a * b",
	"divide":      "write a / b",
	"mod":         "write a % b",
	"float32":     "every number is a float32 already; leave the type out",
	"float64":     "every changing number is a float32; leave the type out",
	"int32":       "write int",
	"int64":       "write int",
	"atan2":       "write arctan2(y, x)",
	"asin":        "write arcsin(x)",
	"acos":        "write arccos(x)",
	"atan":        "write arctan(x)",
	"matmul":      "write dot(a, b)",
	"e":           "write exp(1)",
}

// checkNames refuses the first that is not defined.
func checkNames(name string, file *syntax.File) error {
	var first *syntax.Ident
	var own []string
	syntax.Walk(file, func(node syntax.Node) bool {
		if x, ok := node.(*syntax.Ident); ok && x.Binding != nil {
			if x.Binding.(*resolve.Binding).Scope != resolve.Universal {
				own = append(own, x.Name)
			} else if first == nil || x.NamePos.Line < first.NamePos.Line {
				first = x
			}
		}
		return true
	})
	if first == nil {
		return nil
	}
	hint := suggest(first.Name, "", append(own, slices.Sorted(maps.Keys(library))...))
	if advice := missing[first.Name]; advice != "" {
		hint = "; " + advice
	}
	return &Error{name, int(first.NamePos.Line), first.Name + " is not defined" + hint}
}
