namespace Orlop;

/// <summary>Results that are disposed of together.</summary>
public interface IDisposableReadOnlyCollection<T> : IReadOnlyList<T>, IDisposable;

internal sealed class DisposableList<T> : List<T>, IDisposableReadOnlyCollection<T>
    where T : IDisposable
{
    public DisposableList()
    {
    }

    public DisposableList(IEnumerable<T> items)
        : base(items)
    {
    }

    public void Dispose()
    {
        ForEach(item => item.Dispose());
        Clear();
    }
}
