package proto

import (
	"cmp"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glassnet/glassnet/core/diag"
)

// MaxGraphDepth limits the nesting of subgraphs and function calls.
const MaxGraphDepth = 64

// decoder decodes the messages of one file.
type decoder struct {
	wireReader
	files         fs.FS            // for external data; may be nil
	modelPath     string           // in files, with slashes
	externalBytes map[string]int64 // the total read from each external data file
	depth         int
}

// StartsModel reports whether prefix begins with a field that can come first in a model.
func StartsModel(prefix []byte) bool {
	number, wireType, n := protowire.ConsumeTag(prefix)
	return n == 1 && (wireType == protowire.VarintType && number == ModelIRVersion ||
		wireType == protowire.BytesType && (number == ModelProducerName || number == ModelGraph))
}

// ReadModel decodes a model. External data is read from the directory of name in files, which may be nil.
func ReadModel(name string, file io.ReaderAt, size int64, files fs.FS) (*Model, error) {
	d := &decoder{
		wireReader: wireReader{file: file, size: size},
		files:      files, modelPath: filepath.ToSlash(name), externalBytes: map[string]int64{},
	}
	m := d.decodeModel()
	return m, d.err
}

func (d *decoder) decodeModel() *Model {
	m, irVersion := &Model{Functions: map[string]*Graph{}}, 0
	for f := range d.fields(d.rootMessage()) {
		switch f.number {
		case ModelIRVersion:
			irVersion = int(f.value)
		case ModelGraph:
			m.Graph = d.decodeGraph(f)
		case ModelOpsetImport:
			if version, _ := d.findField(f, OpsetVersion); isStandardDomain(d.findString(f, OpsetDomain)) {
				m.Opset = int(version.value)
			}
		case ModelFunctions:
			name, function := d.decodeFunction(f)
			m.Functions[name] = function
		}
	}
	const firstIRVersionWithOpsets = 3
	if m.Opset == 0 && irVersion < firstIRVersionWithOpsets {
		m.Opset = 1
	}
	if m.Graph == nil || len(m.Graph.Outputs) == 0 {
		d.setFormatError("the file is truncated or not an ONNX model: it has no graph with outputs")
	}
	return m
}

func isStandardDomain(domain string) bool { return domain == "" || domain == "ai.onnx" }

// qualifyOpName returns the form of Node.Op.
func qualifyOpName(domain, op, overload string) string {
	if !isStandardDomain(domain) {
		op = domain + "." + op
	}
	return strings.TrimSuffix(op+":"+overload, ":")
}

func (d *decoder) decodeGraph(message field) *Graph {
	g := &Graph{}
	if d.depth++; d.depth > MaxGraphDepth {
		d.setError(diag.New("too-large", "subgraphs nest more than %d deep", MaxGraphDepth))
	}
	for f := range d.fields(message) {
		d.checkListLength(len(g.Nodes) + len(g.Initializers) + len(g.Inputs))
		switch f.number {
		case GraphNode:
			g.Nodes = append(g.Nodes, d.decodeNode(f))
		case GraphInitializer:
			g.Initializers = append(g.Initializers, d.decodeTensor(f))
		case GraphInput:
			g.Inputs = append(g.Inputs, d.decodeValueInfo(f))
		case GraphOutput:
			output := d.decodeValueInfo(f)
			g.Outputs, g.OutputTypes = append(g.Outputs, output.Name), append(g.OutputTypes, output)
		case GraphSparseInitializer:
			values, _ := d.findField(f, SparseTensorValues)
			g.Initializers = append(g.Initializers,
				Tensor{Name: d.decodeTensor(values).Name, Err: NewUnsupportedError("sparse initializers are not supported")})
		}
	}
	d.depth--
	return g
}

func (d *decoder) decodeFunction(message field) (op string, body *Graph) {
	body = &Graph{DefaultAttrs: map[string]*Attribute{}}
	var name, domain, overload string
	for f := range d.fields(message) {
		switch f.number {
		case FunctionName:
			name = d.readString(f)
		case FunctionInput:
			body.Inputs = append(body.Inputs, ValueInfo{Name: d.readString(f)})
		case FunctionOutput:
			body.Outputs = append(body.Outputs, d.readString(f))
		case FunctionNode:
			body.Nodes = append(body.Nodes, d.decodeNode(f))
		case FunctionDomain:
			domain = d.readString(f)
		case FunctionAttributeProto:
			d.decodeAttribute(f, body.DefaultAttrs)
		case FunctionOverload:
			overload = d.readString(f)
		}
	}
	return qualifyOpName(domain, name, overload), body
}

func (d *decoder) decodeNode(message field) *Node {
	n := &Node{Attrs: map[string]*Attribute{}}
	var domain, overload string
	for f := range d.fields(message) {
		switch f.number {
		case NodeInput:
			n.Inputs = append(n.Inputs, d.readString(f))
		case NodeOutput:
			n.Outputs = append(n.Outputs, d.readString(f))
		case NodeName:
			n.Name = d.readString(f)
		case NodeOpType:
			n.Op = d.readString(f)
		case NodeAttribute:
			d.decodeAttribute(f, n.Attrs)
		case NodeDomain:
			domain = d.readString(f)
		case NodeOverload:
			overload = d.readString(f)
		}
	}
	if n.Op == "" || len(n.Outputs) == 0 {
		d.setFormatError("the node %q at byte %d has no operator or no outputs", n.Name, message.start)
		return n
	}
	n.Op = qualifyOpName(domain, n.Op, overload)
	n.Name = cmp.Or(n.Name, n.Outputs[0], n.Op)
	return n
}

// decodeAttribute adds an attribute to attrs.
func (d *decoder) decodeAttribute(message field, attrs map[string]*Attribute) {
	a, name, attributeType := &Attribute{}, "", 0
	for f := range d.fields(message) {
		a.isList = a.isList || f.number == AttributeFloats || f.number == AttributeInts || f.number == AttributeStrings
		switch f.number {
		case AttributeName:
			name = d.readString(f)
		case AttributeFloat, AttributeFloats:
			a.Floats = d.appendFloats(a.Floats, f)
		case AttributeInt, AttributeInts:
			a.Ints = d.appendInts(a.Ints, f)
		case AttributeString, AttributeStrings:
			a.Strings = append(a.Strings, d.readString(f))
		case AttributeTensor:
			a.Tensor = new(d.decodeTensor(f))
		case AttributeGraph:
			a.Graph = d.decodeGraph(f)
		case AttributeType:
			attributeType = int(f.value)
		case AttributeRefAttrName:
			a.Reference = d.readString(f)
		}
	}
	// Some writers omit a zero value.
	switch {
	case attributeType == attributeTypeFloat && a.Floats == nil:
		a.Floats = []float64{0}
	case attributeType == attributeTypeInt && a.Ints == nil:
		a.Ints = []int{0}
	case attributeType == attributeTypeString && a.Strings == nil:
		a.Strings = []string{""}
	case attributeType >= attributeTypeFloats:
		a.isList = true
	}
	attrs[name] = a
}

func (d *decoder) decodeValueInfo(message field) ValueInfo {
	info := ValueInfo{Name: d.findString(message, ValueInfoName)}
	valueType, _ := d.findField(message, ValueInfoType)
	tensorType, isTensor := d.findField(valueType, TypeTensorType)
	if !isTensor && valueType.length() > 0 {
		info.Err = NewUnsupportedError("the declared type is a sequence, a map or an optional, but only tensors are supported")
	}
	if code, _ := d.findField(tensorType, TensorTypeElemType); code.value != 0 {
		info.DType, info.Err = DTypeFromCode(int(code.value))
	}
	if shape, hasRank := d.findField(tensorType, TensorTypeShape); hasRank {
		info.Dims = []string{}
		for dim := range d.fields(shape) {
			info.Dims = append(info.Dims, d.decodeDimension(dim))
		}
	}
	return info
}

// placeholderNames are used by exporters for any unknown size, so two dimensions with such a name need not be equal.
var placeholderNames = []string{"", "?", "*", "-1", "none", "null", "unk", "unknown", "dyn", "dynamic"}

func (d *decoder) decodeDimension(message field) string {
	if size, ok := d.findField(message, DimValue); ok && int64(size.value) >= 0 {
		return strconv.FormatUint(size.value, 10)
	}
	name := strings.TrimSpace(strings.ReplaceAll(d.findString(message, DimParam), ",", ";"))
	if slices.Contains(placeholderNames, strings.ToLower(name)) {
		return "?"
	}
	return name
}
