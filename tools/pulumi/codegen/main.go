// Command codegen shows the tests what Pulumi's code generators do, where that would take a language host.
//
// Usage:
//
//	codegen strings (nodejs | python | go)
//	codegen package
//
// The first reads a JSON array of strings, has Pulumi write them into a program as `pulumi import` would, and prints
// what the language makes of each. The second reads a schema, and prints the warnings of `pulumi package add` and then
// the path under which a Go program imports that SDK.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/scanner"
	"go/token"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/hcl2/model"
	"github.com/pulumi/pulumi/pkg/v3/codegen/hcl2/syntax"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/pcl"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

func main() {
	log.SetFlags(0)
	var err error
	switch strings.Join(os.Args[1:], " ") {
	case "strings nodejs":
		err = printStrings(nodejs.GenerateProgram, "index.ts", runTypeScript)
	case "strings python":
		err = printStrings(python.GenerateProgram, "__main__.py", runPython)
	case "strings go":
		err = printStrings(gogen.GenerateProgram, "main.go", scanGo)
	case "package":
		err = printPackage()
	default:
		err = errors.New("usage: codegen (strings (nodejs | python | go) | package)")
	}
	if err != nil {
		log.Fatal(err)
	}
}

type generator func(*pcl.Program) (map[string][]byte, hcl.Diagnostics, error)

// An evaluator gives the values that a program exports under these names, as a JSON array.
type evaluator func(program string, names []string) ([]byte, error)

func printStrings(generate generator, file string, evaluate evaluator) error {
	var texts []string
	if err := json.NewDecoder(os.Stdin).Decode(&texts); err != nil {
		return err
	}
	var source strings.Builder
	names := make([]string, len(texts))
	for index, text := range texts {
		names[index] = fmt.Sprintf("s%d", index)
		fmt.Fprintf(&source, "output %s {\n  value = \"%s\"\n}\n", names[index], model.EscapeString(text))
	}
	parser := syntax.NewParser()
	if err := parser.ParseFile(strings.NewReader(source.String()), "main.pp"); err != nil {
		return err
	}
	if parser.Diagnostics.HasErrors() {
		return parser.Diagnostics
	}
	program, _, err := pcl.BindProgram(parser.Files, schema.NewNullLoader())
	if err != nil {
		return err
	}
	files, _, err := generate(program)
	if err != nil {
		return err
	}
	values, err := evaluate(string(files[file]), names)
	fmt.Printf("%s\n", values)
	return err
}

// These programs have no types, and need nothing of the SDK that they import on their first line.
func runTypeScript(program string, names []string) ([]byte, error) {
	_, body, _ := strings.Cut(program, "\n")
	return run(body+"console.log(JSON.stringify(["+strings.Join(names, ",")+"]))", "node", "--input-type=module")
}

func runPython(program string, names []string) ([]byte, error) {
	const before = "import json, types\nvalues = {}\npulumi = types.SimpleNamespace(export=values.__setitem__)\n"
	_, body, _ := strings.Cut(program, "\n")
	after := fmt.Sprintf("print(json.dumps([values[name] for name in %q.split()]))", strings.Join(names, " "))
	return run(before+body+after, "python3", "-")
}

func run(script, program string, arguments ...string) ([]byte, error) {
	command := exec.Command(program, arguments...)
	command.Stdin, command.Stderr = strings.NewReader(script), os.Stderr
	return command.Output()
}

// scanGo reads the literals with Go's own scanner. After the import, they are each export's name and its value.
func scanGo(program string, names []string) ([]byte, error) {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("main.go", -1, len(program)), []byte(program), nil, 0)
	var literals []string
	for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
		if literal, err := strconv.Unquote(text); kind == token.STRING && err == nil {
			literals = append(literals, literal)
		}
	}
	if tokens.ErrorCount > 0 || len(literals) != 1+2*len(names) {
		return nil, fmt.Errorf("this is not the Go program expected:\n%s", program)
	}
	exports := map[string]string{}
	for index := 1; index < len(literals); index += 2 {
		exports[literals[index]] = literals[index+1]
	}
	values := make([]string, len(names))
	for index, name := range names {
		values[index] = exports[name]
	}
	return json.Marshal(values)
}

func printPackage() error {
	var spec schema.PackageSpec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	inCLI, err := bind(spec)
	if err != nil {
		return err
	}
	// The CLI prints the package anew for the language host, which binds it a second time.
	inCLI.SupportPack = true
	sent, err := inCLI.MarshalSpec()
	if err != nil {
		return err
	}
	inHost, err := bind(*sent)
	if err != nil {
		return err
	}
	if err := inHost.ImportLanguages(map[string]schema.Language{"go": gogen.Importer}); err != nil {
		return err
	}
	_, path, err := gogen.ModuleAndImportPath(inHost)
	fmt.Println(path)
	return err
}

func bind(spec schema.PackageSpec) (*schema.Package, error) {
	pkg, diagnostics, err := schema.BindSpec(spec, schema.NewNullLoader(), schema.ValidationOptions{})
	for _, diagnostic := range diagnostics {
		fmt.Println(diagnostic.Summary)
	}
	if err == nil && diagnostics.HasErrors() {
		err = diagnostics
	}
	return pkg, err
}
