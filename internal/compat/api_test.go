//go:build unix

package compat

import (
	"fmt"
	"go/constant"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/mcpx-diag/mcpx/internal/testrig"
	"github.com/mcpx-diag/mcpx/schema"
)

const module = "github.com/mcpx-diag/mcpx/"

// promises has a line for each thing that others can depend on. A change that
// breaks none of them only adds lines.
type promises map[string]bool

func (p promises) add(format string, args ...any) { p[fmt.Sprintf(format, args...)] = true }

func (p promises) text() string { return strings.Join(slices.Sorted(maps.Keys(p)), "\n") + "\n" }

func currentPromises(t *testing.T) promises {
	p := promises{}
	p.addGoPackages(t)
	p.addRoutes(t)
	home := testrig.NewHome(t)
	p.addCommand(t, home, "mcpx")
	p.addCommand(t, home, "mcpx-report")
	for _, entry := range schema.All() {
		p.add("code %s", entry.Code)
	}
	return p
}

func (p promises) addGoPackages(t *testing.T) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}")
	var public []string
	for _, path := range strings.Fields(goList(t, exec.Command("go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, "./..."))) {
		if !strings.Contains(path, "/internal/") {
			public, list.Args = append(public, path), append(list.Args, path)
		}
	}
	compiled := map[string]string{}
	for line := range strings.Lines(goList(t, list)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })
	for _, path := range public {
		pkg, err := packages.Import(path)
		testrig.Must(t, err)
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				p.addObject(pkg.Name()+"."+name, pkg.Scope().Lookup(name))
			}
		}
	}
}

func goList(t *testing.T, command *exec.Cmd) string {
	command.Dir = testrig.Root()
	output, err := command.Output()
	testrig.Must(t, err)
	return string(output)
}

func (p promises) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		p.add("go const %s %s", name, p.describe(object.Type()))
		if object.Val().Kind() == constant.String { // numbers are limits and versions, which may grow
			p.add("go const %s = %s", name, object.Val().ExactString())
		}
	case *types.TypeName:
		p.addType(name, object.Type().Underlying())
		for _, receiver := range []types.Type{object.Type(), types.NewPointer(object.Type())} {
			for method := range types.NewMethodSet(receiver).Methods() {
				if method.Obj().Exported() {
					p.add("go method (%s) %s %s", p.describe(receiver), method.Obj().Name(), p.describe(method.Type()))
				}
			}
		}
	case *types.Func:
		p.add("go func %s %s", name, p.describe(object.Type()))
	default:
		p.add("go var %s %s", name, p.describe(object.Type()))
	}
}

func (p promises) addType(name string, underlying types.Type) {
	switch underlying := underlying.(type) {
	case *types.Struct:
		if p["go type "+name+" struct"] {
			return
		}
		p.add("go type %s struct", name)
		for i := range underlying.NumFields() {
			if field := underlying.Field(i); field.Exported() {
				p.add("go field %s.%s %s", name, field.Name(), p.describe(field.Type()))
				if key, _, _ := strings.Cut(reflect.StructTag(underlying.Tag(i)).Get("json"), ","); key != "" && key != "-" {
					p.add("json %s.%s %s", name, field.Name(), key)
				}
			}
		}
	case *types.Interface: // one more method breaks whoever implements it
		p.add("go type %s interface of %d methods", name, underlying.NumMethods())
	default:
		p.add("go type %s %s", name, p.describe(underlying))
	}
}

// describe writes a type without the names of parameters. It adds the fields of
// an internal struct on the way, since a caller can read those.
func (p promises) describe(typ types.Type) string {
	text := types.TypeString(typ, (*types.Package).Name)
	switch typ := types.Unalias(typ).(type) {
	case *types.Signature:
		list := func(tuple *types.Tuple) string {
			var items []string
			for variable := range tuple.Variables() {
				items = append(items, p.describe(variable.Type()))
			}
			return "(" + strings.Join(items, ", ") + ")"
		}
		if text = "func" + list(typ.Params()) + " " + list(typ.Results()); typ.Variadic() {
			text += " variadic"
		}
	case *types.Named:
		if pkg := typ.Obj().Pkg(); pkg != nil && strings.HasPrefix(pkg.Path(), module+"internal/") {
			if fields, ok := typ.Underlying().(*types.Struct); ok {
				p.addType(pkg.Name()+"."+typ.Obj().Name(), fields)
			}
		}
	case interface{ Elem() types.Type }:
		p.describe(typ.Elem())
	}
	return text
}

func (p promises) addRoutes(t *testing.T) {
	var api struct{ Paths map[string]map[string]any }
	testrig.Must(t, yaml.Unmarshal(read(t, filepath.Join(testrig.Root(), "internal", "api", "openapi.yaml")), &api))
	for path, methods := range api.Paths {
		for method := range methods {
			if method != "parameters" {
				p.add("http %s %s", strings.ToUpper(method), path)
			}
		}
	}
}

// addCommand reads a command's help, and that of its subcommands.
func (p promises) addCommand(t *testing.T, home *testrig.Home, words ...string) {
	help := testrig.Start(t, home.Command("./cmd/"+words[0], slices.Concat(words[1:], []string{"--help"})...)).Wait().Want(0).Stdout
	_, help, _ = strings.Cut(help, "\nUsage:")
	name, section := strings.Join(words, " "), "Usage:"
	p.add("command %s", name)
	for line := range strings.Lines(help) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0: // between two sections
		case line[0] != ' ':
			section = strings.TrimSpace(line)
		case section == "Flags:":
			for _, flag := range fields[:min(2, len(fields))] {
				if strings.HasPrefix(flag, "-") && flag != "-h," && flag != "--help" {
					p.add("command %s %s", name, strings.TrimSuffix(flag, ","))
				}
			}
		case !slices.Contains([]string{"Usage:", "Aliases:", "Examples:", "Global Flags:"}, section) && fields[0] != "help" && fields[0] != "completion":
			p.addCommand(t, home, slices.Concat(words, fields[:1])...)
		}
	}
}
