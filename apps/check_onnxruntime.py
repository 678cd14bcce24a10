"""Runs one model with the CUDA provider, which may not hand a node to the CPU, and with the CPU provider."""

import numpy as np
import onnx
import onnxruntime

MODEL = """
<ir_version: 9, opset_import: ["": 17]>
model (float[2, 3, 17, 17] images) => (float[2, 10] scores, float[2, 4, 10, 10] enlarged, float[2, 8] peaks) {
  a = Conv<pads = [1, 1, 1, 1]>(images, first, bias)
  b = Relu(a)
  c = BatchNormalization(b, bias, shift, shift, variance)
  d = MaxPool<kernel_shape = [3, 3], strides = [2, 2]>(c)
  e = LRN<size = 3, alpha = 0.1>(d)
  f = Conv<group = 2, dilations = [2, 2], pads = [2, 2, 1, 1]>(e, grouped)
  g = AveragePool<kernel_shape = [3, 3]>(f)
  enlarged = ConvTranspose<strides = [2, 2]>(g, transposed)
  peaks = ReduceMax<axes = [2, 3], keepdims = 0>(g)
  h = ReduceMean<axes = [3], keepdims = 0>(g)
  i = Transpose<perm = [2, 0, 1]>(h)
  j, k = LSTM<hidden_size = 10>(i, inputs, recurrent)
  l = Flatten<axis = 2>(k)
  scores = Softmax(l)
}
"""
WEIGHTS = {
    "first": (8, 3, 3, 3),
    "bias": (8,),
    "shift": (8,),
    "variance": (8,),
    "grouped": (8, 4, 3, 3),
    "transposed": (8, 4, 2, 2),
    "inputs": (1, 40, 8),
    "recurrent": (1, 40, 10),
}

random = np.random.default_rng(1)
model = onnx.parser.parse_model(MODEL)
for name, shape in WEIGHTS.items():
    values = random.uniform(0.5 if name == "variance" else -0.6, 0.6, shape).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
feed = {"images": random.normal(size=(2, 3, 17, 17)).astype(np.float32)}

options = onnxruntime.SessionOptions()
options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
on_gpu = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CUDAExecutionProvider"])
on_gpu.disable_fallback()
on_cpu = onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"])
worst = 0.0
for found, expected in zip(on_gpu.run(None, feed), on_cpu.run(None, feed), strict=True):
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
    worst = max(worst, float(np.abs(found - expected).max()))
print(f"{len(model.graph.node)} nodes, within {worst:.0e}")
