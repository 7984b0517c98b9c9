using System.Collections;

namespace Orlop;

// A tensor as a list of fixed size, in the order of its storage.
public abstract partial class Tensor<T> : IList, IList<T>, IReadOnlyList<T>
{
    /// <summary>True: elements cannot be added or removed.</summary>
    public bool IsFixedSize => true;

    /// <summary>False: elements can be set.</summary>
    public bool IsReadOnly => false;

    int ICollection.Count => (int)Length;

    int ICollection<T>.Count => (int)Length;

    int IReadOnlyCollection<T>.Count => (int)Length;

    bool ICollection.IsSynchronized => false;

    object ICollection.SyncRoot => this;

    T IReadOnlyList<T>.this[int index] => GetValue(index);

    T IList<T>.this[int index]
    {
        get => GetValue(index);
        set => SetValue(index, value);
    }

    object? IList.this[int index]
    {
        get => GetValue(index);
        set => SetValue(
            index,
            IsElement(value)
                ? (T)value!
                : throw new ArgumentException($"the value is no {typeof(T).Name}", nameof(value)));
    }

    IEnumerator<T> IEnumerable<T>.GetEnumerator()
    {
        for (int i = 0; i < Length; i++)
        {
            yield return GetValue(i);
        }
    }

    IEnumerator IEnumerable.GetEnumerator() => ((IEnumerable<T>)this).GetEnumerator();

    bool ICollection<T>.Contains(T item) => Contains(item);

    bool IList.Contains(object? value) => IsElement(value) && Contains((T)value!);

    int IList<T>.IndexOf(T item) => IndexOf(item);

    int IList.IndexOf(object? value) => IsElement(value) ? IndexOf((T)value!) : -1;

    void ICollection<T>.CopyTo(T[] array, int arrayIndex) => CopyTo(array, arrayIndex);

    void ICollection.CopyTo(Array array, int index)
    {
        RequireRoom(array, index);
        for (int i = 0; i < Length; i++)
        {
            array.SetValue(GetValue(i), index + i);
        }
    }

    void ICollection<T>.Clear() => Fill(default!);

    void IList.Clear() => Fill(default!);

    void ICollection<T>.Add(T item) => throw FixedSize();

    int IList.Add(object? value) => throw FixedSize();

    void IList<T>.Insert(int index, T item) => throw FixedSize();

    void IList.Insert(int index, object? value) => throw FixedSize();

    bool ICollection<T>.Remove(T item) => throw FixedSize();

    void IList.Remove(object? value) => throw FixedSize();

    void IList<T>.RemoveAt(int index) => throw FixedSize();

    void IList.RemoveAt(int index) => throw FixedSize();

    /// <summary>Whether any element equals the item.</summary>
    protected virtual bool Contains(T item) => IndexOf(item) >= 0;

    /// <summary>The first place in storage that has the item; -1 if none has.</summary>
    protected virtual int IndexOf(T item)
    {
        for (int i = 0; i < Length; i++)
        {
            if (EqualityComparer<T>.Default.Equals(GetValue(i), item))
            {
                return i;
            }
        }
        return -1;
    }

    /// <summary>Copies the elements in the order of their storage.</summary>
    protected virtual void CopyTo(T[] array, int arrayIndex)
    {
        RequireRoom(array, arrayIndex);
        for (int i = 0; i < Length; i++)
        {
            array[arrayIndex + i] = GetValue(i);
        }
    }

    private protected void RequireRoom(Array array, int index)
    {
        ArgumentNullException.ThrowIfNull(array);
        if (array.Rank != 1 || array.Length - index < Length)
        {
            throw new ArgumentException($"it is no vector with room for {Length}", nameof(array));
        }
    }

    private static bool IsElement(object? value) =>
        value is T || (value is null && default(T) is null);

    private static InvalidOperationException FixedSize() => new("a tensor's size is fixed");
}
