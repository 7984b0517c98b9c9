using System.Reflection;

namespace Orlop.Tests;

/// <summary>Holds the public types and members to tests/release/abi/dotnet.txt.</summary>
internal static class PublicInterfaceTests
{
    private const BindingFlags Declared =
        BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Static |
        BindingFlags.Instance | BindingFlags.DeclaredOnly;

    [Test]
    private static void ItIsAsPinned()
    {
        string[] pinned =
            [.. File.ReadLines(Runner.Fixture("dotnet.txt")).Where(line => !line.StartsWith('#'))];
        string[] found = [.. typeof(InferenceSession).Assembly.ExportedTypes.SelectMany(Describe)];
        AssertNone(pinned.Except(found), "Programs rely on these. Put each back:");
        AssertNone(found.Except(pinned), "These are new. If they are meant to be public, pin them:");
    }

    private static void AssertNone(IEnumerable<string> lines, string complaint) =>
        Assert.True(!lines.Any(), $"{complaint}\n{string.Join('\n', lines)}\n");

    private static IEnumerable<string> Describe(Type type) =>
        type.GetMembers(Declared)
            .Select(Describe)
            .OfType<string>()
            .Select(member => $"{type}: {member}")
            .Prepend($"{type}");

    /// <summary>Null if no program can use it. Properties and events show as methods.</summary>
    private static string? Describe(MemberInfo member) => member switch
    {
        FieldInfo { IsPublic: true, IsLiteral: true } constant =>
            $"{constant.Name} = {constant.GetRawConstantValue()}",
        FieldInfo { IsPublic: true } field => $"{field}",
        MethodBase method when method.IsPublic || method.IsFamily =>
            string.Join(' ', method.GetParameters().Select(each => each.Name).Prepend($"{method}")),
        _ => null,
    };
}
