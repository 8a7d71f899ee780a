package yamledit

import (
	"errors"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	json "github.com/go-json-experiment/json/v1"
	"go.yaml.in/yaml/v4"
)

// syntax is one state of a document. The parser says where each node starts; where it ends is found here.
type syntax struct {
	text     string
	root     *yaml.Node
	resolved Value
	// lines has the offset of each line.
	lines  []int
	isJSON bool
}

var (
	// gap is space and comments.
	gap = regexp.MustCompile(`^(?:\s|#[^\r\n]*)*`)
	// property is an anchor or a tag.
	property     = regexp.MustCompile(`^[&!][^\s,\[\]{}]*`)
	singleQuoted = regexp.MustCompile(`^'(?:[^']|'')*'`)
	doubleQuoted = regexp.MustCompile(`^"(?:[^"\\]|\\(?s:.))*"`)
)

// Tree parses one document.
func Tree(text string) (*yaml.Node, error) {
	// The parser would hold every token of a document in braces, in case it is all one key. After a marker it cannot be.
	marker := ""
	if strings.HasPrefix(text, "{") {
		marker = "--- "
	}
	var doc, more yaml.Node
	dec := yaml.NewDecoder(strings.NewReader(marker + text))
	if dec.Decode(&doc) != nil || len(doc.Content) != 1 || !errors.Is(dec.Decode(&more), io.EOF) {
		return nil, errors.New("the text there is not a single YAML or JSON document")
	}
	shiftFirstLine(doc.Content[0], -len(marker))
	return doc.Content[0], nil
}

func shiftFirstLine(n *yaml.Node, columns int) {
	if n.Line == 1 {
		n.Column += columns
		for _, child := range n.Content {
			shiftFirstLine(child, columns)
		}
	}
}

func parse(text string) (*syntax, error) {
	root, err := Tree(text)
	if err != nil {
		return nil, err
	}
	s := &syntax{text: text, root: root, lines: []int{0}, isJSON: json.Valid([]byte(text))}
	for at, r := range text {
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !strings.HasPrefix(text[at:], "\r\n") {
			s.lines = append(s.lines, at+utf8.RuneLen(r))
		}
	}
	const minBudget = 100_000
	r := resolver{budget: minBudget + len(text)}
	s.resolved, err = r.value(s.root, 0)
	return s, err
}

// entry is a key with its value, or an item of a list.
type entry struct {
	in    *yaml.Node
	index int
}

func length(n *yaml.Node) int {
	if n.Kind == yaml.MappingNode {
		return len(n.Content) / 2
	}
	return len(n.Content)
}

// key is nil for an item.
func (e entry) key() *yaml.Node {
	if e.in.Kind == yaml.MappingNode {
		return e.in.Content[2*e.index]
	}
	return nil
}

func (e entry) value() *yaml.Node {
	if e.in.Kind == yaml.MappingNode {
		return e.in.Content[2*e.index+1]
	}
	return e.in.Content[e.index]
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

func isBlock(n *yaml.Node) bool { return len(n.Content) > 0 && !isFlow(n) }

// isOmitted reports whether a value has no text at all, as in "key:".
func isOmitted(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "" && n.Style == 0 && n.Anchor == ""
}

// start includes a node's anchor and tag. The parser's columns count characters.
func (s *syntax) start(n *yaml.Node) int {
	if n.Line < 1 || n.Line > len(s.lines) {
		return len(s.text)
	}
	at := s.lines[n.Line-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

func (s *syntax) past(pattern *regexp.Regexp, at int) int {
	return at + len(pattern.FindString(s.text[at:]))
}

// pastToken steps over space, comments and a token. It does not move if something else comes first.
func (s *syntax) pastToken(token string, at int) int {
	next := s.past(gap, at)
	if strings.HasPrefix(s.text[next:], token) {
		return next + len(token)
	}
	return at
}

// properties gives the spans of a node's anchor and tag.
func (s *syntax) properties(n *yaml.Node) []span {
	var found []span
	at := s.start(n)
	for _, has := range []bool{n.Anchor != "", n.Style&yaml.TaggedStyle != 0} {
		if has {
			from := s.past(gap, at)
			at = s.past(property, from)
			found = append(found, span{from, at})
		}
	}
	return found
}

// body is where a node starts after its anchor and tag.
func (s *syntax) body(n *yaml.Node) int {
	if before := s.properties(n); len(before) > 0 {
		return s.past(gap, before[len(before)-1].to)
	}
	return s.start(n)
}

func (s *syntax) end(n *yaml.Node) int {
	at := s.body(n)
	switch {
	case n.Kind == yaml.AliasNode:
		return min(len(s.text), at+len("*")+len(n.Value))
	case n.Kind != yaml.ScalarNode:
		return s.collectionEnd(n, at)
	case n.Style&yaml.SingleQuotedStyle != 0:
		return s.past(singleQuoted, at)
	case n.Style&yaml.DoubleQuotedStyle != 0:
		return s.past(doubleQuoted, at)
	case n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		at = s.lineEnd(at)
	case n.Value == "":
		if before := s.properties(n); len(before) > 0 {
			return before[len(before)-1].to
		}
	}
	// Folding changes only the space between the words.
	for word := range strings.FieldsSeq(n.Value) {
		if i := strings.Index(s.text[at:], word); i >= 0 {
			at += i + len(word)
		}
	}
	return at
}

func (s *syntax) collectionEnd(n *yaml.Node, body int) int {
	at := min(len(s.text), body+1)
	if length(n) > 0 {
		at = s.entryEnd(entry{n, length(n) - 1})
	}
	switch {
	case !isFlow(n):
		return at
	case n.Kind == yaml.SequenceNode:
		return s.pastToken("]", s.pastToken(",", at))
	case strings.HasPrefix(s.text[body:], "{"):
		return s.pastToken("}", s.pastToken(",", at))
	}
	return at // a lone pair in a list, as in [a: b]
}

// entryStart is the offset of the key, or of an item's dash if it has one.
func (s *syntax) entryStart(e entry) int {
	switch {
	case e.key() != nil:
		return s.start(e.key())
	case isFlow(e.in):
		return s.start(e.value())
	case e.index == 0:
		return s.body(e.in)
	}
	// Only space and comments lie between a dash and its item.
	at := s.start(e.value())
	for line := e.value().Line - 1; line >= 0 && line < len(s.lines); line-- {
		dash := s.lines[line] + len(s.indentOf(s.lines[line]))
		if dash < at && s.text[dash] == '-' {
			return dash
		}
	}
	return at
}

// indicatorEnd is the end of an entry's colon or dash.
func (s *syntax) indicatorEnd(e entry) int {
	if e.key() != nil {
		return s.pastToken(":", s.end(e.key()))
	}
	if isFlow(e.in) {
		return s.entryStart(e)
	}
	return s.pastToken("-", s.entryStart(e))
}

func (s *syntax) entryEnd(e entry) int {
	if isOmitted(e.value()) {
		return s.indicatorEnd(e)
	}
	return s.end(e.value())
}

func (s *syntax) lineStart(at int) int { return strings.LastIndexAny(s.text[:at], "\r\n") + 1 }

// lineEnd is before the line's break.
func (s *syntax) lineEnd(at int) int {
	if i := strings.IndexAny(s.text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(s.text)
}

func (s *syntax) nextLine(at int) int {
	at = s.lineEnd(at)
	if strings.HasPrefix(s.text[at:], "\r\n") {
		return at + 2
	}
	return min(at+1, len(s.text))
}

// indentOf gives the space with which the line around an offset begins.
func (s *syntax) indentOf(at int) string {
	line := s.text[s.lineStart(at):s.lineEnd(at)]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

func (s *syntax) startsLine(at int) bool { return s.lineStart(at)+len(s.indentOf(at)) == at }

// margin gives the indentation that aligns another line with an offset.
func (s *syntax) margin(at int) string {
	if s.startsLine(at) {
		return s.indentOf(at)
	}
	return strings.Repeat(" ", utf8.RuneCountInString(s.text[s.lineStart(at):at]))
}

func (s *syntax) newline() string {
	if at := s.lineEnd(0); at < len(s.text) {
		return s.text[at:s.nextLine(at)]
	}
	return "\n"
}
