using System.Collections;
using System.Text;

namespace Orlop;

// Comparing and printing, which go by indices and so do not depend on the layout.
public abstract partial class Tensor<T> : IStructuralComparable, IStructuralEquatable
{
    /// <summary>Orders tensors of one shape by their first elements that differ.</summary>
    public static int Compare(Tensor<T>? left, Tensor<T>? right) =>
        StructuralComparisons.StructuralComparer.Compare(left, right);

    /// <summary>Whether tensors of one shape have equal elements.</summary>
    public static bool Equals(Tensor<T>? left, Tensor<T>? right) =>
        StructuralComparisons.StructuralEqualityComparer.Equals(left, right);

    /// <summary>The elements in nested braces.</summary>
    public string GetArrayString(bool includeWhitespace = true)
    {
        var text = new StringBuilder();
        using IEnumerator<T> elements = InRowOrder().GetEnumerator();
        Append(0);
        return text.ToString();

        void Append(int axis)
        {
            if (axis == Rank)
            {
                elements.MoveNext();
                text.Append(elements.Current);
                return;
            }
            bool hasLines = includeWhitespace && axis < Rank - 1;
            text.Append('{');
            for (int i = 0; i < _dimensions[axis]; i++)
            {
                text.Append(i > 0 ? "," : "").Append(hasLines ? NewLine(axis + 1) : "");
                Append(axis + 1);
            }
            text.Append(hasLines ? NewLine(axis) : "").Append('}');
        }

        static string NewLine(int depth) => Environment.NewLine + new string(' ', 4 * depth);
    }

    int IStructuralComparable.CompareTo(object? other, IComparer comparer) =>
        other is null
            ? 1
            : PairedWith(other)
                .Select(pair => comparer.Compare(pair.Own, pair.Other))
                .FirstOrDefault(order => order != 0);

    bool IStructuralEquatable.Equals(object? other, IEqualityComparer comparer) =>
        other != null && PairedWith(other).All(pair => comparer.Equals(pair.Own, pair.Other));

    int IStructuralEquatable.GetHashCode(IEqualityComparer comparer) =>
        InRowOrder().Aggregate(
            0,
            (hash, item) => HashCode.Combine(hash, item is null ? 0 : comparer.GetHashCode(item)));

    private IEnumerable<(T Own, object? Other)> PairedWith(object other)
    {
        (int[] dimensions, IEnumerable elements) = other switch
        {
            Tensor<T> tensor => (tensor._dimensions, tensor.InRowOrder()),
            Array array => (ArrayTensorExtensions.DimensionsOf(array), (IEnumerable)array),
            _ => throw new ArgumentException("it is no array or such tensor", nameof(other)),
        };
        return Dimensions.SequenceEqual(dimensions)
            ? InRowOrder().Zip(elements.Cast<object?>())
            : throw new ArgumentException("the shapes differ", nameof(other));
    }
}
