using System.Runtime.InteropServices;

namespace Orlop.Interop;

internal static unsafe partial class Native
{
    [DllImport(Library)]
    public static extern nint orlop_tensor_create(
        TensorElementType dtype, long* dims, nuint rank, void* data, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_tensor_borrow(
        TensorElementType dtype, long* dims, nuint rank, void* data,
        delegate* unmanaged<nint, void> release, nint context, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_tensor_create_strings(
        long* dims, nuint rank, nint* strings, nuint* sizes, out TensorHandle tensor);

    [DllImport(Library)]
    public static extern TensorHandle orlop_tensor_retain(nint tensor);

    [DllImport(Library)]
    public static extern void orlop_tensor_release(nint tensor);

    [DllImport(Library)]
    public static extern TensorElementType orlop_tensor_dtype(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nuint orlop_tensor_rank(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_tensor_dims(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nuint orlop_tensor_count(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nuint orlop_tensor_size(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_tensor_string(TensorHandle tensor, nuint index, out nuint size);

    [DllImport(Library)]
    public static extern nint orlop_tensor_item(TensorHandle tensor, nuint index);

    [DllImport(Library)]
    public static extern nint orlop_tensor_data(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_tensor_mutable_data(TensorHandle tensor);

    [DllImport(Library)]
    public static extern nint orlop_sequence_create(
        nint* items, nuint count, out TensorHandle sequence);

    [DllImport(Library)]
    public static extern nint orlop_map_create(
        TensorHandle keys, TensorHandle values, out TensorHandle map);

    [DllImport(Library)]
    public static extern nuint orlop_dtype_bits(TensorElementType dtype);
}
