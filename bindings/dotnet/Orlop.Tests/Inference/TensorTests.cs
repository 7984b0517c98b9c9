using Orlop.Tensors;
using static Orlop.Tests.Inference.InferenceFixtures;

namespace Orlop.Tests.Inference;

internal static class TensorTests
{
    private static readonly int[,] Rows = { { 1, 2, 3 }, { 4, 5, 6 } };

    [Test]
    public static void IndexesInEitherLayout()
    {
        DenseTensor<int> rows = Rows.ToTensor(), columns = Rows.ToTensor(reverseStride: true);
        Assert.Sequence([1, 2, 3, 4, 5, 6], rows);
        Assert.Sequence([1, 4, 2, 5, 3, 6], columns);
        Assert.Sequence([1, 2], columns.Strides.ToArray());
        Assert.Equal((4, 4), (rows[1, 0], columns[1, 0]));
        Assert.True(Tensor<int>.Equals(rows, columns));
        columns[1, 2] = 7;
        Assert.Equal(-1, Tensor<int>.Compare(rows, columns));
        Assert.Equal("{{1,2,3},{4,5,7}}", columns.GetArrayString(includeWhitespace: false));
        Assert.Throws<IndexOutOfRangeException>(() => _ = rows[2, 0]);
        Assert.Throws<IndexOutOfRangeException>(() => _ = rows[0, 0, 0]);
    }

    [Test]
    public static void ReshapeSharesAndCloneCopies()
    {
        DenseTensor<int> tensor = Rows.ToTensor();
        Tensor<int> reshaped = tensor.Reshape([3, 2]), clone = tensor.Clone();
        tensor.Buffer.Span[2] = 30;
        Assert.Equal((30, 3), (reshaped[1, 0], clone[0, 2]));
        Assert.Throws<ArgumentException>(() => tensor.Reshape([4]), "dimensions");
        Assert.Throws<ArgumentOutOfRangeException>(() => new DenseTensor<int>([2, -1]));
        Assert.Throws<OverflowException>(() => new DenseTensor<int>([1 << 16, 1 << 16]));
    }

    [Test]
    public static void TakesDiagonalsAndTriangles()
    {
        DenseTensor<int> tensor = Rows.ToTensor(reverseStride: true);
        Assert.Sequence([2, 6], tensor.GetDiagonal(1));
        Assert.Equal("{{1,0,0},{4,5,0}}", tensor.GetTriangle().GetArrayString(false));
        Assert.Equal("{{0,2,3},{0,0,6}}", tensor.GetUpperTriangle(1).GetArrayString(false));
        Tensor<int> below = Tensor.CreateFromDiagonal(tensor.GetDiagonal(-1), -1);
        Assert.Equal("{{0,0},{4,0}}", below.GetArrayString(false));
        Assert.Sequence([1.0, 0, 0, 1], Tensor.CreateIdentity<double>(2));
    }

    [Test]
    public static void MakesIdentitiesOfHalves()
    {
        Assert.Equal(Float16.One, Tensor.CreateIdentity<Float16>(2)[1, 1]);
        Assert.Equal(BFloat16.One, Tensor.CreateIdentity<BFloat16>(2)[1, 1]);
        Assert.Equal(Half.One, Tensor.CreateIdentity<Half>(2)[1, 1]);
    }

    [Test]
    public static void ComputesWithShapes()
    {
        Assert.Equal(24, ShapeUtils.GetSizeForShape([2, 3, 4]));
        Assert.Sequence([12L, 4, 1], ShapeUtils.GetStrides([2, 3, 4]));
        Assert.Equal(23, ShapeUtils.GetIndex([12, 4, 1], [1, 2, 3]));
        Assert.Throws<ArgumentException>(() => ShapeUtils.GetStrides([2, -3]));
    }

    [Test]
    public static void HalvesRoundAsNumPyDoes()
    {
        float[] numbers = Expected("numbers");
        Assert.Sequence(
            Expected("float16 bits"), numbers.Select(x => (float)((Float16)x).value));
        Assert.Sequence(
            Expected("bfloat16 bits"), numbers.Select(x => (float)((BFloat16)x).value));
        Assert.Equal((3.140625f, 3.140625f), ((float)Float16.Pi, (float)BFloat16.Pi));
        Assert.True(BFloat16.IsNaN((BFloat16)float.NaN) && Float16.Zero == Float16.NegativeZero);
    }
}
