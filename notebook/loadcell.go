package notebook

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/graphcell"
)

const symbolSuffix = "-symbol.json"

var checkpointPattern = regexp.MustCompile(`^(.*)-(\d{4,9})\.params$`)

// GenerateLoadCell returns a cell that loads the named file: a graph, with the latest checkpoint in its directory if
// one exists, or arrays. It fails for other file types.
func GenerateLoadCell(fileSystem files.FileSystem, registry *graph.Registry, name string) (string, error) {
	if parts := checkpointPattern.FindStringSubmatch(name); parts != nil &&
		slices.Contains(listSiblings(fileSystem, name), parts[1]+symbolSuffix) {
		return generateModelCell(fileSystem, registry, parts[1]+symbolSuffix, name)
	}
	if strings.EqualFold(path.Ext(name), ".onnx") {
		return generateONNXCell(fileSystem, registry, name)
	}
	if !strings.EqualFold(path.Ext(name), ".json") {
		return generateArraysCell(fileSystem, name)
	}
	paramsName := ""
	for _, sibling := range listSiblings(fileSystem, name) {
		if parts := checkpointPattern.FindStringSubmatch(sibling); parts != nil && parts[1]+symbolSuffix == name {
			paramsName = sibling
		}
	}
	return generateModelCell(fileSystem, registry, name, paramsName)
}

func listSiblings(fileSystem files.FileSystem, name string) []string {
	names, _ := fileSystem.List(path.Dir(name)) // opening the file reports an unreadable directory
	for i, entry := range names {
		names[i] = strings.TrimSuffix(name, path.Base(name)) + entry
	}
	return names
}

func readArrays(fileSystem files.FileSystem, name string) ([]ndarray.NamedArray, error) {
	return files.Read(fileSystem, name, func(f files.File) ([]ndarray.NamedArray, error) { return formats.ReadArrays(name, f, f.Size()) })
}

func generateArraysCell(fileSystem files.FileSystem, name string) (string, error) {
	data, err := files.Read(fileSystem, name, func(f files.File) (formats.Data, error) { return formats.ReadData(name, f, f.Size(), 0) })
	switch list, load := data.Arrays, fmt.Sprintf("mx.nd.load(%q)", name); {
	case err != nil:
		return "", err
	case data.Image != nil:
		return fmt.Sprintf("image = mx.image.imread(%q)\nimage.shape", name), nil
	case data.LibSVM != nil:
		return "arrays = " + load + "\n" + formatArraysTable("arrays.items()"), nil
	case data.Table != nil, len(list) == 1 && list[0].Name == "":
		return "[array] = " + load + "\narray", nil
	case len(list) == 0 || list[0].Name == "":
		return "arrays = " + load + "\n" + formatArraysTable("enumerate(arrays)"), nil
	default:
		return "arrays = " + load + "\n" + formatArraysTable("arrays.items()"), nil
	}
}

func formatArraysTable(pairs string) string {
	return "mx.viz.table([(key, a.shape, a.dtype.name, a.stype) for key, a in " + pairs + " if a is not None],\n" +
		`             columns=["array", "shape", "dtype", "stype"])`
}

func generateModelCell(fileSystem files.FileSystem, registry *graph.Registry, name, paramsName string) (string, error) {
	g, err := files.Read(fileSystem, name, func(f files.File) (*graph.Graph, error) { return formats.ReadGraph(name, f, f.Size(), registry) })
	if err != nil {
		return "", err
	}
	shapes := map[string]ndarray.Shape{}
	if paramsName != "" {
		list, err := readArrays(fileSystem, paramsName)
		if err != nil {
			return "", err
		}
		labels := g.Labels()
		variables := graph.NamesOf(slices.DeleteFunc(g.Variables(), func(n *graph.Node) bool { return slices.Contains(labels, n) }))
		for _, named := range list {
			if variableName := mxnet.TrimKindPrefix(named.Name); named.Array != nil && slices.Contains(variables, variableName) {
				shapes[variableName] = named.Array.Shape()
			}
		}
	}
	inputs, isGuess := searchInputShapes(g, registry, shapes)
	comment := ""
	if isGuess {
		comment = "# The file does not specify the input shape, so this shape is a guess.\n"
	}
	if paramsName == "" {
		return fmt.Sprintf("net = mx.sym.load(%q)\n%smx.plan(net%s)", name, comment, inputs), nil
	}
	parts := checkpointPattern.FindStringSubmatch(paramsName)
	epoch, _ := strconv.Atoi(parts[2])
	return fmt.Sprintf("net, arg_params, aux_params = mx.model.load_checkpoint(%q, %d)\n%s"+
		"executor = net.simple_bind(grad_req=\"null\"%s)\nexecutor.adopt(arg_params, aux_params)\nexecutor", parts[1],
		epoch, comment, inputs), nil
}

// generateONNXCell sets dynamic batch dimensions to 1, and tries common image sizes for the other dynamic dimensions.
func generateONNXCell(fileSystem files.FileSystem, registry *graph.Registry, name string) (string, error) {
	model, err := files.Read(fileSystem, name, func(f files.File) (*formats.Model, error) {
		return formats.ReadModel(name, f, f.Size(), registry, files.ToFS(fileSystem))
	})
	if err != nil {
		return "", err
	}
	imageSizes := []int{224, 256, 512, 64, 32, 1}
	validIndex := max(0, slices.IndexFunc(imageSizes, func(imageSize int) bool {
		_, err := passes.Infer(model.Graph, plan.Options{Shapes: fillDynamicDims(model.Graph, imageSize), Registry: registry})
		return err == nil
	}))
	shapes, inputs := fillDynamicDims(model.Graph, imageSizes[validIndex]), ""
	for _, input := range slices.Sorted(maps.Keys(shapes)) {
		inputs += ", " + graphcell.FormatShapeArgument(input, shapes[input].String())
	}
	comment := ""
	if inputs != "" {
		comment = "# The model has dynamic dimensions, so these sizes are a guess.\n"
	}
	return fmt.Sprintf("net, arg_params, aux_params = mx.contrib.onnx.import_model(%q)\n%smx.plan(net%s)", name, comment, inputs), nil
}

// fillDynamicDims returns the declared shapes that have dynamic dimensions, with batch dimensions set to 1 and the
// others to imageSize. A symbolic name used for axis 0 of any input denotes the batch dimension.
func fillDynamicDims(g *graph.Graph, imageSize int) map[string]ndarray.Shape {
	shapes, isBatch := map[string]ndarray.Shape{}, map[string]bool{}
	for _, n := range g.Variables() {
		isBatch[n.NamedDims()[0]] = n.NamedDims()[0] != ""
	}
	for _, n := range g.Variables() {
		spec, _ := n.Declared()
		if !spec.Shape.HasRank() {
			spec.Shape = ndarray.Shape{1, 3, ndarray.Unknown, ndarray.Unknown}
		}
		for axis, size := range spec.Shape {
			if size != ndarray.Unknown {
				continue
			}
			if size = imageSize; axis == 0 || isBatch[n.NamedDims()[axis]] {
				size = 1
			}
			spec.Shape = spec.Shape.With(axis, size)
			shapes[n.Name] = spec.Shape
		}
	}
	return shapes
}
