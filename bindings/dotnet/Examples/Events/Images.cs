using System.IO.Compression;
using Orlop;

/// <summary>One part of Fashion-MNIST, which it gives out in order, again and again.</summary>
internal sealed class Images(string folder, string part)
{
    public const int Classes = 10;
    private const int Pixels = 28 * 28;

    private readonly byte[] _pixels = Read($"{folder}/{part}-images-idx3-ubyte.gz", header: 16);
    private readonly byte[] _labels = Read($"{folder}/{part}-labels-idx1-ubyte.gz", header: 8);
    private int _next;

    public int Count => _labels.Length;

    public void GiveBatch(object? sender, DataBatchArgs batch)
    {
        var images = new float[batch.BatchSize * Pixels];
        var oneHot = new float[batch.BatchSize * Classes];
        for (int row = 0; row < batch.BatchSize; row++, _next = (_next + 1) % Count)
        {
            for (int i = 0; i < Pixels; i++)
            {
                images[(row * Pixels) + i] = _pixels[(_next * Pixels) + i] / 255f;
            }
            oneHot[(row * Classes) + _labels[_next]] = 1;
        }
        batch.Values.Add(Matrix("X", images, Pixels));
        batch.Values.Add(Matrix("labels", oneHot, Classes));
    }

    private static NamedOnnxValue Matrix(string name, float[] elements, int columns) =>
        NamedOnnxValue.CreateFromTensor(
            name, new DenseTensor<float>(elements, [elements.Length / columns, columns]));

    private static byte[] Read(string path, int header)
    {
        using var file = new GZipStream(File.OpenRead(path), CompressionMode.Decompress);
        using var bytes = new MemoryStream();
        file.CopyTo(bytes);
        return bytes.ToArray()[header..];
    }
}
