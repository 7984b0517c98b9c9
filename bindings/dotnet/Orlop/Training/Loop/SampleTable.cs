using Orlop.Interop;
using static Orlop.Interop.Native;

namespace Orlop;

/// <summary>All samples in memory, from which batches are gathered.</summary>
internal sealed unsafe class SampleTable
{
    private readonly Batch _all;

    public SampleTable(Batch all)
    {
        _all = all;
        Count = CountOf(all);
    }

    public long Count { get; }

    /// <summary>The size of the first axis; 0 if there is none.</summary>
    public static long CountOf(OrtValue value) => value.Tensor.Shape.FirstOrDefault();

    public bool Take(ReadOnlySpan<long> samples, Batch batch)
    {
        foreach ((string name, OrtValue column) in _all.Inputs)
        {
            using OrtValue rows = Gather(column.Tensor, samples);
            batch.SetInput(name, rows);
        }
        foreach (OrtValue column in _all.Labels)
        {
            using OrtValue rows = Gather(column.Tensor, samples);
            batch.AddLabels(rows);
        }
        return true;
    }

    private static long CountOf(Batch all)
    {
        long[] counts = all.Inputs.Values.Concat(all.Labels).Select(CountOf).ToArray();
        return counts.Distinct().Count() == 1 && counts[0] > 0
            ? counts[0]
            : throw new ArgumentException(
                "the inputs and labels need one number of samples, above 0, but have " +
                $"[{string.Join(", ", counts)}]");
    }

    private OrtValue Gather(TensorHandle column, ReadOnlySpan<long> samples)
    {
        using var lease = new Lease(column);
        long[] shape = column.Shape;
        if (shape.FirstOrDefault() != Count)
        {
            throw new InvalidOperationException($"{column} no longer has the {Count} samples");
        }
        shape[0] = samples.Length;
        return OrtValue.Adopt(column.ElementType == TensorElementType.String
            ? GatherStrings(column, samples, shape)
            : GatherNumbers(column, samples, shape));
    }

    private TensorHandle GatherNumbers(
        TensorHandle column, ReadOnlySpan<long> samples, long[] shape)
    {
        long rowBits = column.Count / Count * (long)orlop_dtype_bits(column.ElementType);
        if (column.Kind != OnnxValueType.ONNX_TYPE_TENSOR || rowBits % 8 != 0)
        {
            throw Errors.InvalidArgument($"{column} cannot be cut into samples of whole bytes");
        }
        long rowSize = rowBits / 8;
        var rows = TensorHandle.Create(column.ElementType, shape);
        byte* source = (byte*)orlop_tensor_data(column);
        byte* target = (byte*)orlop_tensor_mutable_data(rows);
        foreach (long sample in samples)
        {
            Buffer.MemoryCopy(source + sample * rowSize, target, rowSize, rowSize);
            target += rowSize;
        }
        return rows;
    }

    private TensorHandle GatherStrings(
        TensorHandle column, ReadOnlySpan<long> samples, long[] shape)
    {
        long rowLength = column.Count / Count;
        var strings = new byte[samples.Length * rowLength][];
        for (int i = 0; i < strings.Length; i++)
        {
            long index = samples[(int)(i / rowLength)] * rowLength + i % rowLength;
            strings[i] = column.Utf8At(checked((int)index)).ToArray();
        }
        return TensorHandle.FromUtf8(shape, strings);
    }
}
