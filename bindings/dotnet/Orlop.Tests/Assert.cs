namespace Orlop.Tests;

internal sealed class AssertionException(string message) : Exception(message);

internal sealed class SkipException(string reason) : Exception(reason);

internal static class Assert
{
    public static void SkipUnless(bool condition, string reason)
    {
        if (!condition)
        {
            throw new SkipException(reason);
        }
    }

    public static void True(bool condition, string message = "the condition is false")
    {
        if (!condition)
        {
            throw new AssertionException(message);
        }
    }

    public static void Equal<T>(T expected, T actual) =>
        True(Equals(expected, actual), $"expected {expected}, but got {actual}");

    public static void Sequence<T>(IEnumerable<T> expected, IEnumerable<T> actual) =>
        True(
            expected.SequenceEqual(actual),
            $"expected [{string.Join(", ", expected)}], but got [{string.Join(", ", actual)}]");

    /// <summary>The tolerance is absolute below 1, and relative above.</summary>
    public static void Near(double expected, double actual, double tolerance = 1e-5) =>
        True(
            Math.Abs(expected - actual) <= tolerance * Math.Max(1, Math.Abs(expected)),
            $"expected {expected}, but got {actual}");

    public static void Near(
        ReadOnlySpan<float> expected, ReadOnlySpan<float> actual, double tolerance = 1e-5)
    {
        Equal(expected.Length, actual.Length);
        for (int i = 0; i < expected.Length; i++)
        {
            Near(expected[i], actual[i], tolerance);
        }
    }

    public static T Throws<T>(Action action, string partOfMessage = "")
        where T : Exception
    {
        try
        {
            action();
        }
        catch (T error)
        {
            True(error.Message.Contains(partOfMessage), $"the message is: {error.Message}");
            return error;
        }
        throw new AssertionException($"no {typeof(T).Name} was thrown");
    }

    public static void Fails(ErrorCode code, Action action, string partOfMessage = "") =>
        Equal(code, Throws<OnnxRuntimeException>(action, partOfMessage).Code);
}
