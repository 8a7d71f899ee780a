package render

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/mitchellh/copystructure"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/strvals"

	"stowage/internal/object"
)

// defaultRelease is the name that helm template uses.
const defaultRelease = "release-name"

// Release is what charts are rendered with. The zero value gives their defaults.
type Release struct {
	// Files are the values files that went into it.
	Files  []string
	name   string
	values map[string]any
}

// With adds values in Helm's order: files, then --set, then --set-string.
func (r Release) With(flags object.ChartFlags) (Release, error) {
	r = Release{slices.Concat(r.Files, flags.Values), cmp.Or(flags.Release, r.name), copyValues(r.values)}
	if r.name != "" && chartutil.ValidateReleaseName(r.name) != nil {
		return r, fmt.Errorf("--release %q: use at most 53 lower-case letters, digits, dashes and dots", r.name)
	}
	for _, file := range flags.Values {
		values, err := readValues(file)
		if err != nil {
			return r, err
		}
		overlay(r.values, values)
	}
	for _, setting := range flags.Set {
		if err := strvals.ParseInto(setting, r.values); err != nil {
			return r, fmt.Errorf("--set %q: %w; write KEY=VALUE", setting, err)
		}
	}
	for _, setting := range flags.SetString {
		if err := strvals.ParseIntoString(setting, r.values); err != nil {
			return r, fmt.Errorf("--set-string %q: %w; write KEY=VALUE", setting, err)
		}
	}
	return r, nil
}

func readValues(file string) (map[string]any, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("--values %s: %w", file, withoutCall(err))
	}
	values, err := chartutil.ReadValues(text)
	if err == nil {
		return values, nil
	}
	if _, fault := parseYAML(text); fault != nil {
		return nil, fault.in(file)
	}
	return nil, fmt.Errorf("%s: values must be a mapping, such as replicaCount: 3", file)
}

// copyValues is for Helm, which writes to the values that it is given.
func copyValues(values map[string]any) map[string]any {
	if len(values) == 0 {
		return map[string]any{}
	}
	// Plain data can always be copied.
	return copystructure.Must(copystructure.Copy(values)).(map[string]any)
}

// overlay merges mappings and replaces all else. A null stays, to remove the chart's default later.
func overlay(base, top map[string]any) {
	for key, value := range top {
		below, belowIsMap := base[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && belowIsMap {
			overlay(below, above)
		} else {
			base[key] = value
		}
	}
}

// checkSchemas holds the values of a chart and its subcharts to their values.schema.json.
func checkSchemas(c *chart.Chart, values map[string]any, prefix string) error {
	if len(c.Schema) > 0 {
		schema, err := compileSchema(c.Schema)
		// A schema that refers to one on the web is passed over.
		if _, remote := errors.AsType[*jsonschema.LoadURLError](err); err != nil && !remote {
			return fmt.Errorf("the values.schema.json of %s is invalid: %w", c.Name(), err)
		}
		if schema != nil {
			if e, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(values)); ok {
				return fmt.Errorf("the values do not meet the values.schema.json of %s; correct them with --values or --set:\n  %s",
					c.Name(), strings.Join(violations(e, prefix), "\n  "))
			}
		}
	}
	subcharts := slices.SortedFunc(slices.Values(c.Dependencies()), func(a, b *chart.Chart) int { return strings.Compare(a.Name(), b.Name()) })
	for _, sub := range subcharts {
		own, _ := values[sub.Name()].(map[string]any)
		if err := checkSchemas(sub, own, prefix+"/"+sub.Name()); err != nil {
			return err
		}
	}
	return nil
}

func compileSchema(text []byte) (*jsonschema.Schema, error) {
	const url = "file:///values.schema.json"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(url, doc); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// violations words the innermost causes, each with its key as --set takes it.
func violations(e *jsonschema.ValidationError, prefix string) []string {
	if len(e.Causes) == 0 {
		unit := e.BasicOutput()
		key := strings.ReplaceAll(strings.TrimPrefix(prefix+unit.InstanceLocation, "/"), "/", ".")
		return []string{strings.TrimPrefix(key+": "+unit.Error.String(), ": ")}
	}
	var all []string
	for _, cause := range e.Causes {
		all = append(all, violations(cause, prefix)...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
