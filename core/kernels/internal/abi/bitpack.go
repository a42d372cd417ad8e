package abi

// BitPackOp packs elements into codes of 1 or 8 bits, or reads such codes.
type BitPackOp int

// The operations.
const (
	PackSigns   BitPackOp = iota // a bit is set where Src is positive
	ApplySigns                   // Dst is Src where its bit is set, and zero elsewhere
	PackBytes                    // Src holds integers from 0 to 255
	UnpackBytes                  // into Dst
)

// WordsPerBlock is the number of words in a block of codes. Element i of a block is code i/WordsPerBlock, from the
// least significant bit, of word i%WordsPerBlock, so the format is the same on every instruction set.
const WordsPerBlock = MaxLanes

// BitWidth is the width of a code.
func (op BitPackOp) BitWidth() int {
	if op <= ApplySigns {
		return 1
	}
	return 8
}

// BlockLen is the number of elements in a block.
func (op BitPackOp) BlockLen() int { return WordsPerBlock * 32 / op.BitWidth() }

// BitPack applies Op to BlockCount whole blocks.
type BitPack[T any] struct {
	Dst, Src   []T
	Words      []uint32
	BlockCount int
	Op         BitPackOp
}

// NoTap is the tap index of a window in which no element equals the maximum. Valid indices are smaller.
const NoTap = 255

// ArgMaxPool sets TapIndices[row.Out+col] to the index, in loop order, of the first i at which Image[row.In+i+col]
// equals Pooled[row.Out+col]. If Backward, it instead adds Pooled to Image at that tap.
type ArgMaxPool[T any] struct {
	Image, Pooled, TapIndices []T
	Rows                      []Row
	Loops                     [4]Loop
	Cols                      int
	Backward                  bool
}
