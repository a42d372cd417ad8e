package mx

const (
	autogradAlternative = "build a symbol, bind it with a grad_req, and call backward"
	downloadAlternative = "cells have no network: drop the file on the page or put it in the notebook's directory, and read it with mx.nd.load or mx.io.MNISTIter"
	dataIterAlternative = "give arrays to mx.io.NDArrayIter, or call forward_backward and update on each mx.io.DataBatch yourself"
)

// unsupportedAPIs lists the MXNet and NumPy names that are not implemented, with the hint for their AttributeError.
var unsupportedAPIs = []struct{ owner, names, alternative string }{
	{"mxnet", "autograd", autogradAlternative},
	{"mxnet", "gluon", "build the network with mx.sym; one that Gluon exported loads with mx.model.load_checkpoint"},
	{"mxnet", "kv kvstore", "distributed training is not supported; call the optimizer directly or use mx.mod.Module"},
	{"mxnet", "rnn", "use the operator mx.sym.RNN, or unroll the cell with a loop as the zoo's lstm does"},
	{"mxnet", "np npx numpy", "import numpy for host arrays, or use mx.nd"},
	{"mxnet", "profiler", "press Measure on the inspector's Profile tab, or call a plan's measure"},
	{"mxnet", "engine", "bulk execution is a setting: mx.passes(bulk=False)"},
	{"mxnet", "monitor mon", "call set_monitor_callback on an executor, or on a module's executor"},
	{"mxnet", "operator", "compose it of other operators, or add one in Go"},
	{"mxnet", "recordio", "save the examples as .npy or .npz"},
	{"mx.sym", "Custom", "compose it of other operators, or add one in Go"},
	{"mx.sym.contrib", "foreach while_loop cond", "unroll it with a loop, and choose between values with mx.sym.where"},
	{"mx.nd.contrib", "foreach while_loop cond", "write for, while or if"},
	{"mx.io", "DataIter", dataIterAlternative},
	{"mx.io", "ImageRecordIter", "read images with mx.image.imread, and pass the stacked array to mx.io.NDArrayIter"},
	{"mx.io", "PrefetchingIter", "use the iterator itself: its examples are already in memory"},
	{"mx.io", "ResizeIter", "slice the arrays, or pass num_batch to score and predict"},
	{"mx.model", "FeedForward", "use mx.mod.Module"},
	{"mx.mod", "BucketingModule", "bind one executor for each length on the same arrays, with shared_exec"},
	{"mx.mod", "SequentialModule", "compose the symbols, as second(data=first), and make one Module"},
	{"mx.init", "Mixed", "set the initializer per variable: mx.sym.Variable(name, init=...)"},
	{"mx.init", "Load", "pass the arrays as arg_params, with allow_missing=True"},
	{"mx.init", "Orthogonal", "compute the array, and pass it in arg_params"},
	{"mx.optimizer", "AdaDelta Signum FTML DCASGD SGLD Adamax Nadam LBSGD", "use SGD, NAG, Adam, AdaGrad, RMSProp or Ftrl"},
	{"mx.callback", "ProgressBar", "fit already shows a progress bar"},
	{"mx.callback", "module_checkpoint", "use do_checkpoint(prefix)"},
	{"mxnet.test_utils", "get_mnist get_mnist_iterator get_mnist_ubyte get_cifar10 download", downloadAlternative},
	{"NDArray", "attach_grad grad backward detach", autogradAlternative},
	{"NDArray", "tolist item", "call asnumpy first, or asscalar"},
	{"NDArray", "asscipy", "read its data, indices and indptr, or call asnumpy"},
	{"Symbol", "grad", "bind it with a grad_req, and call backward"},
	{"Symbol", "shape dtype", "a symbol's shape and dtype depend on its inputs: call infer_shape or infer_type"},
	{"Symbol", "_set_attr", "a symbol is immutable: pass attr={...} when you create it"},
	{"Module", "install_monitor", "call module.executor.set_monitor_callback"},
	{"Module", "_exec_group", "read module.executor"},
	{"Module", "save_optimizer_states load_optimizer_states", "a checkpoint holds the parameters only; keep the module to continue training"},
	{"NDArrayIter", "iter_next getdata getlabel getpad", "loop over the iterator, or call next"},
	{"numpy", "genfromtxt loadtxt", "read a CSV file with mx.nd.load(name)[0].asnumpy()"},
	{"numpy", "set_printoptions", "print np.round(x, decimals)"},
	{"numpy", "int16 uint16 uint32 uint64", "use int32 or int64"},
	{"np.random", "RandomState default_rng", "call np.random.seed, and then np.random's own functions"},
}
