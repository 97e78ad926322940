"tfc.function"() ({
^entry(%x: tensor<*xf32>):
  %0 = "tfc.deferred"(%x) {recipe = "{\22op\22: \22math.reduce_sum\22, \22arguments\22: [{\22tuple\22: [{\22tensor\22: 0}, -1]}, {\22dict\22: []}]}", results = [[f32, unit]]} : (tensor<*xf32>) -> tensor<*xf32> loc("tf.math.reduce_sum"("source.py":29:0))
  "tfc.return"(%0) : (tensor<*xf32>) -> ()
}) {name = "<lambda>", sym_name = "_lambda"} : () -> ()
