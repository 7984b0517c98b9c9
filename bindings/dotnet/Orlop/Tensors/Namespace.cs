namespace Orlop.Tensors;

/// <summary>Makes `using Orlop.Tensors;` compile. The tensors are in Orlop itself.</summary>
internal static class Namespace;
