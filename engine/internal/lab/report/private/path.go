package private

import (
	"regexp"
	"strings"
)

const (
	beforePath = `(^|[\s"'` + "`" + `=(\[{,;:@])`
	// A path may have spaces in it, so it runs to a quote or to the end of its clause.
	restOfPath = `(?:[^\n"'` + "`" + `:,;.]|[:,;.']\w|[:.]+[/\\]|\.\.\w)*`

	homeStart     = `~[\w.-]*[/\\]|(?i:(?:[a-z]:)?[/\\]+(?:home|users|root)[/\\])`
	rootStart     = `/[^\s/]|[A-Za-z]:[/\\]|\\\\\S|\w+:///|file:/|\.\.?[/\\]|\$\{?\w+\}?[/\\]|%\w+%[/\\]`
	relativeStart = `(?:[\w.-]+[/\\]+)+[\w.-]*\.[A-Za-z]`
)

var (
	homePath = regexp.MustCompile(beforePath + `((?:` + homeStart + `)` + restOfPath + `)`)
	anyPath  = regexp.MustCompile(beforePath + `((?:` + homeStart + `|` + rootStart + `|` + relativeStart + `)` + restOfPath + `)`)
	// The name of a logged value has slashes of its own, so only a path from a root counts, and it runs to the end.
	loggedPath = regexp.MustCompile(`(^|[^\pL\d])((?:` + homeStart + `|/[^\s/]+/|[A-Za-z]:[/\\]|\\\\\S).*)`)
	pathKey    = regexp.MustCompile(`(?i)path|dir|file|folder|root|data|checkpoint`)
)

func replacePaths(paths *regexp.Regexp, text string, standIn func(string) string) string {
	return paths.ReplaceAllStringFunc(text, func(match string) string {
		parts := paths.FindStringSubmatch(match)
		return parts[1] + standIn(parts[2])
	})
}

// isPath does not go by a slash alone, which ALE/Pong-v5 and BTC/USD have too.
func isPath(key, text string) bool {
	folders := strings.Count(text, "/") + strings.Count(text, `\`)
	if strings.Contains(text, "://") {
		folders = 0
	}
	return anyPath.MatchString(text) || folders > 1 || folders == 1 && pathKey.MatchString(key)
}
