// Command gensdk writes one language's SDK from a Pulumi schema.
//
// It calls the generators behind `pulumi package gen-sdk`, which would need each language's host as well.
//
// Usage: gensdk (nodejs | go | python) SCHEMA VERSION FOLDER
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"

	gogen "github.com/pulumi/pulumi/pkg/v3/codegen/go"
	"github.com/pulumi/pulumi/pkg/v3/codegen/nodejs"
	"github.com/pulumi/pulumi/pkg/v3/codegen/python"
	"github.com/pulumi/pulumi/pkg/v3/codegen/schema"
)

const tool = "pulumi-resource-nomad"

func main() {
	log.SetFlags(0)
	if len(os.Args) != 5 {
		log.Fatal("usage: gensdk (nodejs | go | python) SCHEMA VERSION FOLDER")
	}
	language, schemaFile, version, folder := os.Args[1], os.Args[2], os.Args[3], os.Args[4]

	pkg, err := load(schemaFile, version)
	if err != nil {
		log.Fatalf("cannot load %s: %v", schemaFile, err)
	}
	files, err := generate(language, pkg)
	if err != nil {
		log.Fatalf("cannot generate the %s SDK: %v", language, err)
	}
	if err := write(folder, files); err != nil {
		log.Fatal(err)
	}
}

func load(file, version string) (*schema.Package, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var spec schema.PackageSpec
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, err
	}
	spec.Version = version
	return schema.ImportSpec(spec, nil, schema.NewNullLoader(), schema.ValidationOptions{})
}

func generate(language string, pkg *schema.Package) (map[string][]byte, error) {
	switch language {
	case "nodejs":
		return nodejs.GeneratePackage(tool, pkg, nil, nil, false, nil)
	case "python":
		return python.GeneratePackage(tool, pkg, nil, nil)
	case "go":
		return generateGoModule(pkg)
	}
	return nil, fmt.Errorf("no such language")
}

// generateGoModule lays the package out as the official module does, so that a `replace` directive can swap the two.
func generateGoModule(pkg *schema.Package) (map[string][]byte, error) {
	files, err := gogen.GeneratePackage(tool, pkg, nil)
	if err != nil {
		return nil, err
	}
	module := map[string][]byte{"go.mod": []byte("module github.com/pulumi/pulumi-nomad/sdk/v2\n\ngo 1.24\n")}
	for name, contents := range files {
		module[path.Join("go", name)] = contents
	}
	return module, nil
}

func write(folder string, files map[string][]byte) error {
	for name, contents := range files {
		file := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, contents, 0o644); err != nil {
			return err
		}
	}
	return nil
}
