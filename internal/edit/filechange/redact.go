package filechange

import (
	"bytes"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"stowage/internal/edit/yamledit"
)

// A diff shows the fields that size and rightsize edit, and the names and keys on the way to them.
// Any other value may be a secret. A field that is not listed here is shown by its key alone.
var (
	// parentKeys lead to mappings or lists whose own keys are shown.
	parentKeys = strings.Fields(`items metadata labels spec template jobTemplate containers initContainers resources
		metrics resource containerResource target scaleTargetRef pools nodeGroups managedNodeGroups instancesDistribution
		compute controlPlane arbiter platform aws azure gcp vsphere providerSpec value autoScaling`)
	// valueKeys are shown with a scalar or a list of scalars.
	valueKeys = strings.Fields(`apiVersion kind name namespace container type averageUtilization targetCPUUtilizationPercentage
		replicas minReplicas maxReplicas count min max minSize maxSize desiredCapacity hourlyPrice
		instanceType instanceTypes machineType vmSize arch architecture zones availabilityZones localZones subnets
		node.kubernetes.io/instance-type kubernetes.io/arch`)
	// amountKeys are shown with a mapping of scalars.
	amountKeys = strings.Fields(`requests limits capacity instanceSelector`)
)

// punctuation is kept around what is hidden, so that a line still shows its structure.
const punctuation = " \t\r\n-:,{}[]\"'#"

// redactor gives the lines of a file with "…" for what a diff may not show. It parses only the documents that it is asked about.
type redactor struct {
	lines []string
	// documents are in order. starts has the first line of each, counted from 0.
	documents [][]byte
	starts    []int
	visible   map[int][]token
}

// token is a key or a value that may be shown.
type token struct {
	// column counts characters from 1.
	column int
	text   string
	// owner names the object, and the container or pool, that it is in.
	owner string
}

func newRedactor(text []byte) *redactor {
	r := &redactor{lines: slices.Collect(strings.Lines(string(text))), visible: map[int][]token{}}
	line := 0
	for document := range yamledit.Documents(text) {
		r.documents = append(r.documents, document)
		r.starts = append(r.starts, line)
		line += bytes.Count(document, []byte("\n"))
	}
	return r
}

// tokens gives what may be shown of a line. That is nothing if its document does not parse.
func (r *redactor) tokens(line int) []token {
	at := sort.SearchInts(r.starts, line+1) - 1
	if document := r.documents[at]; document != nil {
		r.documents[at] = nil
		if root, err := yamledit.Tree(string(document)); err == nil {
			r.walk(root, r.starts[at], "")
		}
	}
	return r.visible[line]
}

func (r *redactor) walk(n *yaml.Node, start int, owner string) {
	if n.Kind != yaml.MappingNode {
		for _, child := range n.Content {
			r.walk(child, start, owner)
		}
		return
	}
	owner = ownerOf(n, owner)
	show := func(nodes ...*yaml.Node) {
		for _, node := range nodes {
			if node.Kind == yaml.ScalarNode {
				line := start + node.Line - 1
				r.visible[line] = append(r.visible[line], token{node.Column, node.Value, owner})
			}
		}
	}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		show(key)
		switch {
		case containsFold(parentKeys, key.Value):
			r.walk(value, start, owner)
		case containsFold(valueKeys, key.Value) && value.Kind != yaml.MappingNode:
			show(value)
			show(value.Content...)
		case containsFold(amountKeys, key.Value):
			show(value.Content...)
		}
	}
}

// containsFold ignores case, as OpenShift's installer does.
func containsFold(keys []string, key string) bool {
	return slices.ContainsFunc(keys, func(known string) bool { return strings.EqualFold(known, key) })
}

// ownerOf names a mapping: "Deployment/web" for an object, and "Deployment/web app" for its container.
func ownerOf(mapping *yaml.Node, outer string) string {
	name := field(mapping, "name").Value
	objectName := field(field(mapping, "metadata"), "name").Value
	if objectName != "" && outer == "" {
		name = strings.TrimPrefix(field(mapping, "kind").Value+"/"+objectName, "/")
	}
	return strings.Join(strings.Fields(outer+" "+name), " ")
}

// field gives an empty node if there is no such key.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

// line gives a line as it may be shown. Lines are counted from 0.
func (r *redactor) line(index int) string {
	text := r.lines[index]
	var shown strings.Builder
	done, offset, column := 0, 0, 1
	for _, t := range r.tokens(index) {
		for ; column < t.column && offset < len(text); column++ {
			_, size := utf8.DecodeRuneInString(text[offset:])
			offset += size
		}
		// A quote, an anchor or a tag may come first.
		from := max(offset, done)
		if skip := strings.Index(text[from:], t.text); skip >= 0 {
			shown.WriteString(hide(text[done:from+skip]) + t.text)
			done = from + skip + len(t.text)
		}
	}
	return shown.String() + hide(text[done:])
}

// isPlain reports whether a line has nothing to hide.
func (r *redactor) isPlain(index int) bool { return r.line(index) == r.lines[index] }

func hide(text string) string {
	rest := strings.TrimLeft(text, punctuation)
	if rest == "" {
		return text
	}
	return text[:len(text)-len(rest)] + "…" + rest[len(strings.TrimRight(rest, punctuation)):]
}
