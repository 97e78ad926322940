"""The fields that tfc reads of TensorFlow's messages, under TensorFlow's names and numbers."""

from tfc.saved_model.tensorflow.wire import (
    BOOL,
    BYTES,
    DOUBLE,
    FIXED32,
    FLOAT,
    INTEGER,
    TEXT,
    UNSIGNED,
    ZIGZAG,
    Message,
    field,
    mapping,
    optional,
    repeated,
)


class Dimension(Message):
    size = field(1, INTEGER)


class TensorShapeProto(Message):
    dim = repeated(2, Dimension)
    unknown_rank = field(3, BOOL)


class TensorProto(Message):
    dtype = field(1, INTEGER)
    tensor_shape = field(2, TensorShapeProto)
    tensor_content = field(4, BYTES)
    float_val = repeated(5, FLOAT)
    double_val = repeated(6, DOUBLE)
    int_val = repeated(7, INTEGER)
    string_val = repeated(8, BYTES)
    int64_val = repeated(10, INTEGER)
    bool_val = repeated(11, BOOL)
    half_val = repeated(13, INTEGER)
    uint32_val = repeated(16, UNSIGNED)
    uint64_val = repeated(17, UNSIGNED)


class NameAttrList(Message):
    name = field(1, TEXT)


class AttrList(Message):
    s = repeated(2, BYTES)
    i = repeated(3, INTEGER)
    f = repeated(4, FLOAT)
    b = repeated(5, BOOL)
    type = repeated(6, INTEGER)
    shape = repeated(7, TensorShapeProto)
    tensor = repeated(8, TensorProto)
    func = repeated(9, NameAttrList)


class AttrValue(Message):
    list = optional(1, AttrList)
    s = optional(2, BYTES)
    i = optional(3, INTEGER)
    f = optional(4, FLOAT)
    b = optional(5, BOOL)
    type = optional(6, INTEGER)
    shape = optional(7, TensorShapeProto)
    tensor = optional(8, TensorProto)
    func = optional(10, NameAttrList)


class ArgDef(Message):
    name = field(1, TEXT)
    type = field(3, INTEGER)


class OpDef(Message):
    name = field(1, TEXT)
    input_arg = repeated(2, ArgDef)
    output_arg = repeated(3, ArgDef)


class NodeDef(Message):
    name = field(1, TEXT)
    op = field(2, TEXT)
    input = repeated(3, TEXT)
    attr = mapping(5, AttrValue)


class FunctionDef(Message):
    signature = field(1, OpDef)
    node_def = repeated(3, NodeDef)
    ret = mapping(4, TEXT)
    control_ret = mapping(6, TEXT)


class FunctionDefLibrary(Message):
    function = repeated(1, FunctionDef)


class GraphDef(Message):
    node = repeated(1, NodeDef)
    library = field(2, FunctionDefLibrary)


class TensorSpecProto(Message):
    name = field(1, TEXT)
    shape = field(2, TensorShapeProto)
    dtype = field(3, INTEGER)


class SequenceValue(Message):
    values = repeated(1, lambda data: StructuredValue(data))


class DictValue(Message):
    fields = mapping(1, lambda data: StructuredValue(data))


class NamedTupleValue(Message):
    name = field(1, TEXT)
    values = mapping(2, lambda data: StructuredValue(data))


class StructuredValue(Message):
    none_value = optional(1, Message)
    float64_value = optional(11, DOUBLE)
    int64_value = optional(12, ZIGZAG)
    string_value = optional(13, TEXT)
    bool_value = optional(14, BOOL)
    tensor_shape_value = optional(31, TensorShapeProto)
    tensor_dtype_value = optional(32, INTEGER)
    tensor_spec_value = optional(33, TensorSpecProto)
    list_value = optional(51, SequenceValue)
    tuple_value = optional(52, SequenceValue)
    dict_value = optional(53, DictValue)
    named_tuple_value = optional(54, NamedTupleValue)


class ObjectReference(Message):
    node_id = field(1, INTEGER)
    local_name = field(2, TEXT)


class SlotVariableReference(Message):
    slot_variable_node_id = field(3, INTEGER)


class SavedUserObject(Message):
    identifier = field(1, TEXT)


class FunctionSpec(Message):
    fullargspec = field(1, StructuredValue)
    is_method = field(2, BOOL)


class SavedFunction(Message):
    concrete_functions = repeated(1, TEXT)
    function_spec = field(2, FunctionSpec)


class SavedVariable(Message):
    dtype = field(1, INTEGER)
    shape = field(2, TensorShapeProto)
    trainable = field(3, BOOL)
    name = field(6, TEXT)


class SavedBareConcreteFunction(Message):
    concrete_function_name = field(1, TEXT)
    argument_keywords = repeated(2, TEXT)


class SavedConstant(Message):
    operation = field(1, TEXT)


class SavedObject(Message):
    children = repeated(1, ObjectReference)
    slot_variables = repeated(3, SlotVariableReference)
    user_object = optional(4, SavedUserObject)
    asset = optional(5, Message)
    function = optional(6, SavedFunction)
    variable = optional(7, SavedVariable)
    bare_concrete_function = optional(8, SavedBareConcreteFunction)
    constant = optional(9, SavedConstant)


class SavedConcreteFunction(Message):
    bound_inputs = repeated(2, INTEGER)
    canonicalized_input_signature = field(3, StructuredValue)
    output_signature = field(4, StructuredValue)


class SavedObjectGraph(Message):
    nodes = repeated(1, SavedObject)
    concrete_functions = mapping(2, SavedConcreteFunction)


class MetaInfoDef(Message):
    tags = repeated(4, TEXT)


class MetaGraphDef(Message):
    meta_info_def = field(1, MetaInfoDef)
    graph_def = field(2, GraphDef)
    object_graph_def = optional(7, SavedObjectGraph)


class SavedModel(Message):
    meta_graphs = repeated(2, MetaGraphDef)


class BundleHeaderProto(Message):
    num_shards = field(1, INTEGER)
    is_big_endian = field(2, BOOL)


class BundleEntryProto(Message):
    dtype = field(1, INTEGER)
    shape = field(2, TensorShapeProto)
    shard_id = field(3, UNSIGNED)
    offset = field(4, UNSIGNED)
    size = field(5, UNSIGNED)
    crc32c = field(6, FIXED32)
    slices = repeated(7, Message)


class SerializedTensor(Message):
    name = field(1, TEXT)
    checkpoint_key = field(3, TEXT)


class TrackableObject(Message):
    attributes = repeated(2, SerializedTensor)


class TrackableObjectGraph(Message):
    nodes = repeated(1, TrackableObject)
